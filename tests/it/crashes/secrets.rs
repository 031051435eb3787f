//! Secret variables die with the daemon, and have to come from somewhere else.

use super::world_with_waiting_worker;
use crate::support::{
    Ran, World,
    processes::{kill_and_wait, wait_for_end},
    write,
};

const SECRET: &str = "made-up-7f3a9c1e5b";

/// The daemon dies while the worker runs. No later command has the secret.
fn crashed(settings: &str, then: impl FnOnce(&World, &dyn Fn())) -> (World, String) {
    let mut world = world_with_waiting_worker();
    world.configure(settings).role(
        "reviewer",
        &format!(r#"[ "$(echo $API_TOKEN | cksum)" = '{}' ] && echo '{{"pass": true}}'"#, {
            world.sh(&format!("echo {SECRET} | cksum"))
        }),
    );
    world.variables.push(("API_TOKEN".into(), SECRET.into()));
    let (gate, goal) = (world.gate("work"), world.detach());
    gate.reached();
    world.variables.clear();
    kill_and_wait(&world.daemon_process());
    then(&world, &|| gate.open());
    (world, goal)
}

fn let_the_keeper_finish(world: &World, open_gate: &dyn Fn()) {
    let keeper = world.noted_processes("keeper").remove(0);
    open_gate();
    wait_for_end(&keeper);
}

fn assert_finished(world: &World, ran: Ran) {
    ran.expect(0);
    assert_eq!((world.tries("worker"), world.tries("reviewer")), ("a1".into(), "a1".into()));
    assert_eq!(world.sh(&format!("grep -rls {SECRET} $WORLD/state || true")), "");
}

#[test]
fn they_come_from_a_live_keeper() {
    let (world, goal) = crashed("", |world, open_gate| {
        // Unlike a read, an order to the goal returns only once its actor is up.
        world.leadhand(&["say", "Carry on"]).expect(0);
        open_gate();
    });
    assert_finished(&world, world.watch(&goal));
}

#[test]
fn they_come_from_a_client_that_attaches() {
    let (mut world, goal) = crashed("", let_the_keeper_finish);
    world.variables.push(("API_TOKEN".into(), SECRET.into()));
    assert_finished(&world, world.watch(&goal));
}

#[test]
fn they_come_from_the_env_file_however_it_was_saved() {
    let (world, goal) = crashed("env_file = '~/keys.env'", let_the_keeper_finish);
    write(&world.path("home/keys.env"), &format!("\u{feff}API_TOKEN={SECRET}\r\n# Keys\r\n"));
    assert_finished(&world, world.watch(&goal));
}

#[test]
fn with_no_source_the_goal_waits_and_names_them() {
    let (mut world, goal) = crashed("", let_the_keeper_finish);
    let waiting = world.watch(&goal).expect(3).last();
    assert_eq!(
        waiting["waiting_for"],
        format!("`leadhand resume {goal}`, from a shell that has API_TOKEN")
    );
    world.variables.push(("API_TOKEN".into(), SECRET.into()));
    assert_finished(&world, world.leadhand(&["resume", &goal]));
}

#[test]
fn a_dead_keepers_survivors_do_not_wait_for_them() {
    let (world, goal) = crashed("", |world, _| kill_and_wait(&world.noted_processes("keeper")[0]));
    let survivors = world.noted_processes("pids");
    assert_eq!(survivors.len(), 2);
    world.watch(&goal).expect(3);
    survivors.iter().for_each(wait_for_end);
}
