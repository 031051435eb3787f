//! One sentence in, verified commits out.

mod checkout;
mod checks;
mod planning;
mod repairs;
mod text;

use crate::support::{World, part};
use serde_json::json;

#[test]
fn three_parts_land_as_three_commits_and_a_failed_review_reopens_only_its_part() {
    let world = World::new();
    world.plan(&[
        part("a", json!({})),
        part("b", json!({})),
        part("c", json!({"after": ["a", "b"]})),
    ]);
    world.role(
        "worker",
        r#"[ $part = c ] && cat a.txt b.txt >c.txt || echo "$part$try" >$part.txt"#,
    );
    world.role(
        "reviewer",
        r#"[ "$part$try" = b1 ] && echo '{"pass": false, "findings": [{"requirement": 2, "problem": "Untidy"}]}' || echo '{"pass": true}'"#,
    );
    let goal = world.run().expect(0).last();

    assert_eq!((&goal["outcome"], &goal["verified"]), (&json!("verified"), &json!(3)));
    let branch = goal["branch"].as_str().unwrap();
    assert_eq!(
        world.sh(&format!("git log --format=%s main..{branch} | sort")),
        "feat: add a\nfeat: add b\nfeat: add c"
    );
    assert_eq!(world.sh(&format!("git show {branch}:c.txt")), "a1\nb2");
    let workers = world.calls("worker");
    assert_eq!(
        workers.iter().map(|call| format!("{}{}", call.part, call.attempt)).collect::<Vec<_>>(),
        ["a1", "b1", "b2", "c1"]
    );
    assert!(workers[2].prompt.contains("Untidy"));
    assert_eq!((world.calls("lead").len(), world.calls("reviewer").len()), (2, 5));
}

#[test]
fn the_demo_catches_a_cheat_and_ends_verified() {
    let mut world = World::empty();
    world.variables.push(("TMPDIR".into(), world.repo.to_string_lossy().into()));
    let demo = world.leadhand(&["demo", "--json"]).expect(0);
    assert_eq!(demo.last()["verified"], 3);
    assert!(demo.events("try_failed")[0].contains("test guard"), "{demo:#?}");
}
