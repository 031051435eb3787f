//! A made-up secret, and every place where it must not be.

use crate::support::{World, glance::*, part};
use serde_json::json;

const SECRET: &str = "made-up-4f9c2e7b1d8a6035";
const COMMAND_LINES: &str =
    if cfg!(target_os = "linux") { "cat /proc/[0-9]*/cmdline" } else { "ps -axww -o args" };

#[test]
fn a_secret_that_every_step_prints_is_in_no_file_command_line_commit_or_report() {
    let mut world = World::new();
    let token = format!("ghp_{}", "7Qz".repeat(12));
    world.variables.push(("SHOP_API_KEY".into(), SECRET.into()));
    world.sh(&format!("echo {token} >~/token"));
    let print = "secrets=\"$SHOP_API_KEY $(cat ~/token)\"; echo $secrets; echo $secrets >&2";
    world.configure(&format!(
        "setup = '''{print}'''\n[[checks]]\nname = 'tests'\nrun = '''{print}; test ! -e broken'''"
    ));
    world.plan(&[part("a", json!({"brief": "Use KEY", "title": "feat: use KEY"}))]);
    world.role("lead", &format!(r#"{print}; plan | sed "s/KEY/$secrets/g; s/Done/$secrets/""#));
    world.role(
        "worker",
        &format!(
            r#"{print}; {COMMAND_LINES} >>$WORLD/command-lines; echo $try >a.txt; rm -f broken leak
               case $try in 1) echo $secrets >leak;; 2) touch broken;; esac
               echo "{{\"report\": \"$secrets\", \"commit_message\": \"$secrets\"}}""#
        ),
    );
    world.role(
        "reviewer",
        &format!(
            r#"{print}; echo "{{\"pass\": true, \"findings\": [{{\"problem\": \"$secrets\"}}]}}""#
        ),
    );
    crate::support::write(&world.path("goal"), &format!("{SECRET} is the key"));
    let ran = world.leadhand(&["run", "--json", "--file", "../goal"]).expect(0);
    assert_says(&ran.events("try_failed")[0], &["leak", "SHOP_API_KEY"]);

    let mut shown = ran.stdout + &ran.stderr;
    for command in ["status", "logs", "diff", "proof", "goals"] {
        shown += &world.leadhand(&[command]).expect(0).stdout;
    }
    shown += &world.sh("git cat-file --batch-all-objects --batch; cat $WORLD/command-lines");
    assert!(shown.contains("[secret]") && shown.contains("agent.sh"));
    assert!(!shown.contains(SECRET) && !shown.contains(&token), "{shown}");
    assert_eq!(world.sh("grep -rlaF -e $SHOP_API_KEY -f ~/token $WORLD/state || :"), "");
    assert_eq!(world.sh("ls -ld $WORLD/state | cut -c-10"), "drwx------");
}

#[test]
fn what_the_user_types_is_masked_too() {
    let mut world = World::new();
    let secret = SECRET.replace("made", "typed");
    world.variables.push(("SHOP_API_KEY".into(), secret.clone()));
    world.plan(&[part("a", json!({})), json!({"do": "ask", "question": "Which key?"})]);
    let goal = world.run().expect(3).last();
    world.json(&["down"]);
    world.json(&["say", text(&goal["id"]), &secret]);
    world.answer("question", &[&secret]).expect(0);
    assert_eq!(world.sh("grep -rlaF $SHOP_API_KEY $WORLD/state || :"), "");
}

#[test]
fn a_short_password_bans_no_word() {
    let mut world = World::new();
    world.variables.push(("PASSWORD".into(), "postgres".into()));
    world.role("worker", "echo Using $PASSWORD | tee a.txt").run().expect(0);
    assert_says(&world.leadhand(&["logs"]).stdout, &["Using postgres"]);
}

#[test]
fn a_secret_in_a_connection_is_refused_and_not_shown() {
    let world = World::new();
    world.configure(&format!(
        "connections.shop = {{ command = ['shop'], env.SHOP_API_KEY = '{SECRET}' }}"
    ));
    let refused = world.run().expect(2).stderr;
    assert_says(&refused, &["config.toml:", "pass_env"]);
    assert!(!refused.contains(SECRET));
}
