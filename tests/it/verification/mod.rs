//! What it takes to be verified, in the real binary.

mod failures;
mod proof;
mod review;
mod test_changes;

use crate::support::World;

/// Prints TAP, with one test for each script in tests/.
const RUNNER: &str = r#"count=0 status=0
for test in tests/*; do
  count=$((count + 1))
  if sh "$test"; then echo "ok $count - ${test#tests/}"; else echo "not ok $count - ${test#tests/}"; status=1; fi
done
echo "1..$count"
exit $status
"#;

/// A project whose tests `one` and `two` each expect their number in a file. `one.txt` and `two.txt` start as given.
fn numbers(one: &str, two: &str) -> World {
    let world = World::new();
    world.configure("[[checks]]\nname = 'tests'\nrun = 'sh run-tests.sh'").commit(&[
        ("run-tests.sh", RUNNER),
        ("tests/one", "grep -qx 1 one.txt\n"),
        ("tests/two", "grep -qx 2 two.txt\n"),
        ("one.txt", one),
        ("two.txt", two),
    ]);
    world
}
