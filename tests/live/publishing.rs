//! Whole goals that end in a pull request, through the real `gh` and a mock of GitHub.

use crate::{
    github::mock::{GitHub, REMOTE},
    rig::{User, isolated},
    support::{World, glance::*, part},
};
use serde_json::json;

/// A checkout whose `main` is on GitHub, where una is the folder's account and `login` is signed in.
async fn world(login: &str) -> (World, GitHub) {
    let mut world = World::new();
    let hub = GitHub::serve(&world.path("hub")).await;
    world.variables.extend(hub.variables(login));
    world.sh(&format!("git push -q ../hub/una/garden.git main; git remote add origin {REMOTE}"));
    world.configure("deliver = 'pr'\ngithub_account = 'una'");
    (world, hub)
}

#[test]
fn an_issue_becomes_a_pull_request_whose_body_is_the_proof() {
    isolated(User::Ordinary, async {
        let (world, hub) = world("una").await;
        let issue = json!({"__typename": "Issue", "title": "Beans wilt", "body": "Water them."});
        hub.records().issues.insert(7, issue);
        assert_refused(world.leadhand(&["run", "--issue", "8"]), &["8"]);

        let goal = world.leadhand(&["run", "--json", "--issue", "7"]).expect(0).last();
        assert_eq!(goal["text"], "Beans wilt\n\nWater them.");
        assert_says(&world.leadhand(&["status"]).stdout, &["Pushed as una", "/garden/pull/1"]);
        let pull = hub.records().pulls[0].clone();
        assert_eq!((text(&pull["title"]), &pull["head"]["sha"]), ("Beans wilt", &goal["tip"]));
        assert_says(text(&pull["body"]), &["feat: add a", "test ! -e broken", "Closes #7"]);
        assert_eq!(world.sh("grep -rla made-up-token $WORLD/state || :"), "");
    });
}

#[test]
fn the_wrong_account_is_refused_before_any_turn() {
    isolated(User::Ordinary, async {
        let (world, hub) = world("bob").await;
        assert_refused(world.run(), &["account is una", "as bob"]);
        assert!(world.calls("lead").is_empty() && hub.records().pushers.is_empty());
    });
}

#[test]
fn an_unfinished_goal_is_a_draft_that_becomes_ready() {
    isolated(User::Ordinary, async {
        let (world, hub) = world("una").await;
        world.plan(&[part("a", json!({})), part("b", json!({"risk": "high"}))]);
        let ran = world.run().expect(3);
        assert_says(&ran.events("delivered")[0], &["Pushed as una", "(draft)"]);
        assert_eq!(hub.records().pulls[0]["draft"], true);

        world.json(&["approve", "b"]);
        world.watch(text(&ran.last()["id"])).expect(0);
        let pulls = hub.records().pulls.clone();
        assert!(pulls.len() == 1 && pulls[0]["draft"] == false, "{pulls:#?}");
    });
}

#[test]
fn a_crash_just_after_the_pull_request_is_opened_makes_no_second_one() {
    isolated(User::Ordinary, async {
        let (mut world, hub) = world("una").await;
        // A `gh` that ends this world's daemon once, before the daemon hears that it has worked.
        let (gh, path) = (world.sh("command -v gh"), world.sh("echo $WORLD/bin:$PATH"));
        let wrapper = format!(
            r#"#!/bin/sh
               case "$*" in *POST*/pulls*|*/pulls*POST*) ;; *) exec {gh} "$@" ;; esac
               {gh} "$@" && mkdir $WORLD/crashed && kill -9 $(cat $WORLD/daemon)"#
        );
        crate::support::write(&world.path("bin/gh"), &wrapper);
        world.sh("chmod +x $WORLD/bin/gh");
        world.variables.push(("PATH".into(), path));
        let working = world.gate("working");
        world.role("worker", "gate working; echo >a.txt");

        let run = world.spawn(&["run", "--json", "Work"]);
        working.reached();
        world.sh(&format!("echo {} >$WORLD/daemon", world.json(&["daemon-status"])["pid"]));
        working.open();
        let goal = run.finish().expect(0).last();
        assert!(world.path("crashed").exists() && goal["pushed_as"] == "una");
        assert_eq!(hub.records().pulls.len(), 1);
    });
}
