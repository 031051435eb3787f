//! Whose failure is it? Only a new one, or one that the part claims, costs a try.

use super::numbers;
use crate::support::{World, part, snippets::*};
use serde_json::json;

#[test]
fn an_old_failure_is_borne_until_its_part_and_a_new_one_is_not() {
    let world = numbers("0", "2");
    world.plan(&[part("a", json!({})), part("b", json!({"after": ["a"], "fixes": ["one"]}))]);
    world.role(
        "worker",
        "case $part$try in a1) echo 0 >two.txt;; a2) echo 2 >two.txt;; b1) touch b;; b2) echo 1 >one.txt;; esac",
    );
    let ran = world.run().expect(0);
    let fails = |test| format!("try 1 failed: `sh run-tests.sh` fails: {test}");
    assert_eq!(ran.events("try_failed"), [fails("two"), fails("one")]);
    assert_eq!(ran.events("card_opened"), [""; 0]);
}

#[test]
fn an_unclaimed_failure_goes_to_the_lead_and_then_holds_back_the_end_but_not_the_work() {
    let world = numbers("0", "2");
    let goal = world.run().expect(3).last();
    assert!(goal["verified"] == 1 && goal["outcome"].is_null(), "{goal:#}");
    assert!(world.calls("lead").iter().any(|call| call.prompt.contains("no part claims them")));

    let goal = world.answer("failing_tests", &["accept_known"]).expect(0).last();
    assert_eq!(goal["notes"], json!(["Still failing, as you accepted: one"]));
    assert_eq!(world.json(&["proof"])["checks"][0]["failures"], json!(["one"]));
    world.leadhand(&["proof", "--recheck"]).expect(0);
}

#[test]
fn a_check_that_fails_with_no_census_leaves_gaps_even_when_accepted() {
    let world = World::new();
    world.commit(&[("broken", "")]).run().expect(3);
    let goal = world.answer("failing_tests", &["accept_known"]).expect(5).last();
    assert_eq!(goal["outcome"], "with_gaps");
}

#[test]
fn a_flaky_test_costs_no_try_and_is_never_hidden() {
    let world = numbers("1", "2");
    let dice = "[ ! -e a.txt ] || [ -e $WORLD/thrown ] || { touch $WORLD/thrown; exit 1; }\n";
    let goal = world.commit(&[("tests/dice", dice)]).run().expect(0).last();

    assert_eq!(tries(&world), "a1");
    assert_eq!(goal["notes"], json!(["Flaky, passed on a second run: dice"]));
    assert_eq!(world.json(&["proof"])["parts"][0]["checks"][0]["flaky"], json!(["dice"]));
    assert_mentions(&world.calls("reviewer")[0].prompt, &["dice"]);
}

#[test]
fn a_check_that_cannot_run_on_the_base_stops_dispatch_and_names_the_cause() {
    let world = World::new();
    world.commit(&[(".gitignore", ".env\n")]).sh("echo A=1 >.env");
    for (check, cause) in
        [(". ./.env", "name it in `include`"), ("no-such-linter", "was not found")]
    {
        let goal = world.leadhand(&["run", "--json", "--check", check, "Do it"]).expect(3).last();
        assert_mentions(only_card(&goal).1, &["cannot run on the base", cause]);
        assert!(goal["tip"] == goal["base"] && goal["parts"][0]["state"] != "needs_repair");
    }
}

#[test]
fn a_check_that_cannot_run_on_a_result_costs_no_try() {
    let mut world = World::new();
    let path = format!("{}:{}", world.path("bin").display(), std::env::var("PATH").unwrap());
    world.variables.push(("PATH".into(), path));
    let install = "mkdir $WORLD/bin; echo true >$WORLD/bin/linter; chmod +x $WORLD/bin/linter";
    world.configure("[[checks]]\nname = 'lint'\nrun = 'linter'").sh(install);
    let working = world.gate("work");
    world.role("worker", &in_turn(&["gate work; touch a.txt", "touch b.txt"]));
    let mut running = world.spawn(&["run", "--json", "Do the work"]);
    running.until("base_checked");
    working.reached();
    world.sh("rm -r $WORLD/bin");
    working.open();

    assert_mentions(only_card(&running.finish().expect(3).last()).1, &["linter was not found"]);
    world.sh(install);
    world.answer("retry", &["retry"]).expect(0);
    assert_eq!(tries(&world), "a1");
}

#[test]
fn a_slow_check_runs_for_each_stage_and_what_it_finds_is_mended() {
    let world = World::new();
    world.configure(
        "[[checks]]\nname = 'slow'\nrun = 'echo $(ls) >>$WORLD/runs; test ! -e b.txt -o -e mended'\nwhen = 'stage'",
    );
    world.plan(&[part("a", json!({})), part("b", json!({"after": ["a"]}))]);
    world.role("worker", "case $part in fix*) touch mended;; *) touch $part.txt;; esac");
    world.run().expect(0);

    assert_eq!(tries(&world), "a1 b1 fix-tests-11");
    let runs = "README.md\nREADME.md a.txt b.txt\nREADME.md a.txt b.txt mended";
    assert_eq!(world.sh("uniq $WORLD/runs"), runs);
}

#[test]
fn a_check_does_not_run_for_paths_that_do_not_concern_it() {
    let world = World::new();
    world.configure(
        "[[checks]]\nname = 'tests'\nrun = 'echo $(ls) >>$WORLD/runs'\nignore = ['a.txt']",
    );
    world.plan(&[part("a", json!({})), part("b", json!({"after": ["a"]}))]).run().expect(0);
    assert_eq!(world.sh("cat $WORLD/runs"), "README.md\nREADME.md a.txt b.txt");
}
