//! Full access, a step's own copy, and leadhand itself.

use crate::support::{LEADHAND, World, glance::*, part};
use serde_json::json;

#[test]
fn with_full_access_a_step_has_the_users_environment_git_settings_and_files() {
    let mut world = World::new();
    world.variables.push(("SSH_AUTH_SOCK".into(), "/nowhere/agent.sock".into()));
    world.role("worker", "echo $SSH_AUTH_SOCK $(git config user.name) | tee ~/seen >a.txt");
    assert_eq!(world.run().expect(0).last()["access"], "full");
    assert_eq!(world.sh("cat ~/seen"), "/nowhere/agent.sock Test");
}

#[test]
fn a_write_into_the_checkout_is_reported_and_left_alone() {
    let world = World::new();
    let goal = world.role("worker", "touch a.txt $WORLD/repo/stray").run().expect(0).last();
    assert_eq!((&*changed(&world, &goal), &*world.sh("git status -s")), ("a.txt", "?? stray"));
    assert_says(&goal["notes"].to_string(), &["checkout", "stray"]);
    let checkout = world.repo.to_str().unwrap();
    for call in ["lead", "worker", "reviewer"].iter().flat_map(|role| world.calls(role)) {
        assert!(!format!("{call:?}").contains(checkout), "{call:#?}");
    }
}

#[test]
fn a_worker_that_tidies_everything_away_loses_neither_state_nor_the_users_files() {
    let world = World::new();
    world.sh("echo mine >notes");
    world.plan(&[part("a", json!({})), part("b", json!({"after": ["a"]}))]);
    world.role("worker", "git clean -ffdxq; rm -rf .git .leadhand; echo >$part.txt");
    assert_eq!(changed(&world, &world.run().expect(0).last()), "a.txt b.txt");
    assert_eq!(world.sh("cat notes"), "mine");
}

#[test]
fn in_its_own_copy_neither_an_agent_nor_a_check_reaches_the_checkout_the_state_or_home() {
    let world = World::new();
    let stray = "for place in repo state home; do touch $WORLD/$place/stray; done
                 cat $WORLD/repo/private $WORLD/state/*.db >>a.txt; :";
    world.sh("echo private >private");
    world.role("worker", stray).role("lead", &format!("({stray}); plan"));
    let run = ["run", "--json", "--access", "copy", "--check", stray, "Work"];
    let goal = world.leadhand(&run).expect(0).last();
    assert_eq!(world.sh("find $WORLD -name stray"), "");
    assert_eq!(world.sh(&format!("git show {}:a.txt", text(&goal["tip"]))), "");
}

#[test]
fn an_approval_card_grants_one_path_to_one_part_or_denies_it() {
    for (answer, written) in [("grant", "a"), ("deny", "")] {
        let world = World::new();
        world.sh("mkdir ~/shared");
        world.plan(&[part("a", json!({})), part("b", json!({"after": ["a"]}))]).role(
            "worker",
            r#"echo >$part.txt; touch ~/shared/$part || [ $part = b ] || grep -q 'does not let you' $prompt ||
               echo "{\"needs_path\": \"$HOME/shared\", \"blocked\": \"It is the cache\"}""#,
        );
        let goal = world.leadhand(&["run", "--json", "--access", "copy", "Work"]).expect(3).last();
        assert_says(text(&goal["cards"][0]["about"]), &["home/shared", "It is the cache"]);
        assert!(world.answer("approval", &[answer]).expect(0).events("try_failed").is_empty());
        assert_eq!(world.sh("ls ~/shared"), written);
    }
}

#[test]
fn a_step_cannot_answer_cards_raise_limits_or_start_goals() {
    let world = World::new();
    world.plan(&[
        part("a", json!({})),
        part("b", json!({"risk": "high"})),
        json!({"do": "ask", "question": "Which?", "options": ["This"]}),
    ]);
    world.json(&["auto", "enable", "--agent", "scripted", "--max-tasks", "5"]);
    world.role(
        "worker",
        &format!(
            r#"echo >a.txt; goal=$LEADHAND_GOAL
               for words in "answer $goal.1 1" "dismiss $goal.1" "approve $goal b" "say $goal Hi" "run --detach More" \
                            "auto set --max-tasks none" "auto disable" "resume --detach $goal" down; do
                 env -i PATH="$PATH" HOME=$HOME LEADHAND_HOME=$WORLD/state {LEADHAND} -C $WORLD/repo $words 2>>$WORLD/errors >&2
                 echo $? >>$WORLD/exits
               done"#
        ),
    );
    let goal = world.run().expect(3).last();
    assert_eq!(world.sh("sort -u $WORLD/exits"), "2", "{}", world.sh("cat $WORLD/errors"));
    assert_eq!(world.sh("grep -c 'cannot steer leadhand' $WORLD/errors"), "9");
    assert_eq!((&*states(&goal), &goal["auto"]["max_tasks"]), ("a:completed b:held", &json!(5)));
    assert_eq!(goal["cards"][0]["about"], "Which?");
}
