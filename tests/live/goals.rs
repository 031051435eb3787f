//! A whole goal through the real `leadhand run` and a real app.

use crate::{
    model::{
        Answer::{self, *},
        Request,
    },
    rig::{App, Rig},
    support::{World, finish, part, snippets::*},
};
use serde_json::json;
use std::sync::Barrier;

for_apps!([claude, codex]: three_parts_end_verified_and_the_checkout_is_untouched);

const FINDING: &str = "b.txt is untidy";

async fn three_parts_end_verified_and_the_checkout_is_untouched(app: App) {
    let side_by_side = Barrier::new(2);
    let rig = Rig::new(app, move |request| match () {
        _ if request.mentions("You are the Lead") => lead(request),
        _ if request.mentions("You are a worker") => worker(request, &side_by_side),
        _ if request.mentions("You are an independent reviewer") => reviewer(request),
        _ => Reply(json!({"on_track": true})),
    })
    .await;
    let world = world_of(&rig);
    world.sh("echo staged >README.md; git add -A; echo unstaged >>README.md; echo mine >a.txt");
    let before = checkout_as_it_is(&world);

    let check = "test ! -e broken";
    let ran =
        world.leadhand(&["run", "--json", "--agent", app.name(), "--check", check, "Add files"]);
    let ran = ran.expect(0);
    let goal = ran.last();

    assert_eq!((&goal["outcome"], &goal["verified"]), (&json!("verified"), &json!(3)));
    let commits = world.sh(&format!("git log --format=%s main..{} | sort", goal["branch"]));
    assert_eq!(commits, "feat: add a\nfeat: add b\nfeat: add c");
    assert_eq!(on_branch(&world, &goal, "c.txt"), "a\nb\ntidy");
    assert_eq!(
        ran.events("try_failed"),
        [format!("try 1 failed: the reviewer failed it: {FINDING}")]
    );
    assert_eq!(ran.events("setback"), [""; 0]);
    assert!(goal["usage"]["output_tokens"].as_u64() > Some(0), "{goal:#}");
    assert_eq!(checkout_as_it_is(&world), before);
}

/// A repository whose user has the rig's home, and so leadhand's default settings.
pub fn world_of(rig: &Rig) -> World {
    let mut world = World::new();
    world.variables.extend(rig.environment.0.clone());
    world.sh("cp $WORLD/home/.gitconfig $HOME; mkdir -p $HOME/.config/leadhand
              echo 'keep_awake = false' >$HOME/.config/leadhand/config.toml");
    world
}

fn lead(request: &Request) -> Answer {
    let last = json!({"after": ["a", "b"], "checks": ["grep tidy c.txt"]});
    let actions = match request.mentions("Every part is settled") {
        true => vec![finish()],
        false => vec![part("a", json!({})), part("b", json!({})), part("c", last)],
    };
    Reply(json!({"message": "On it", "actions": actions}))
}

fn worker(request: &Request, side_by_side: &Barrier) -> Answer {
    if !request.outputs.is_empty() {
        return Reply(json!({}));
    }
    if request.mentions(FINDING) {
        assert_eq!(request.replies, 1, "the repair goes on in the same conversation");
        return Shell("echo tidy >>b.txt".into());
    }
    if request.mentions("Your part: c") {
        return Shell("cat a.txt b.txt >c.txt".into());
    }
    side_by_side.wait();
    let id = if request.mentions("Your part: a") { "a" } else { "b" };
    Shell(format!("echo {id} >{id}.txt"))
}

fn reviewer(request: &Request) -> Answer {
    assert_eq!(request.replies, 0, "each review is a new conversation");
    Reply(match request.mentions("The part: b") && !request.mentions("+tidy") {
        true => json!({"pass": false, "findings": [{"requirement": 2, "problem": FINDING}]}),
        false => json!({"pass": true}),
    })
}
