//! What the real daemon reports, on its socket, on its port and in its log.

mod files;

use crate::support::{World, part, processes::kill_and_wait, scrape::get, write};
use serde_json::{Value, json};
use std::{fs, net::TcpListener};

/// A world whose daemon stays up, on a port that the system chooses.
fn monitored() -> World {
    let world = World::new();
    world.configure("[metrics]\nlisten = '127.0.0.1:0'");
    world
}

fn log(world: &World) -> Vec<Value> {
    let mut files: Vec<_> = fs::read_dir(world.path("state/logs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
    files.sort();
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// Where the newest daemon serves its metrics.
fn address(world: &World) -> String {
    let log = log(world);
    let mut newest = log.iter().rev().take_while(|line| line["message"] != "serving");
    newest.find_map(|line| line["address"].as_str()).expect("it serves no metrics").to_owned()
}

#[test]
fn counters_equal_what_a_goal_did_and_every_series_was_there_before() {
    let world = monitored();
    world.configure("[limits]\nparallel_parts = 1");
    world.plan(&[part("a", json!({})), part("b", json!({"after": ["a"]}))]);
    world.role(
        "worker",
        r#"rm -f broken; echo $try >$part.txt; [ $part$try != a1 ] || touch broken"#,
    );
    world.role(
        "reviewer",
        r#"[ "$part$try" = b1 ] && echo '{"pass": false, "findings": [{"requirement": 2, "problem": "Untidy"}]}' || echo '{"pass": true}'"#,
    );
    let before = world.expect_metrics(&[("cost_dollars_total{role='worker',app='claude'}", 0.0)]);
    assert!(before[r#"leadhand_cost_dollars_total{role="worker",app="codex"}"#].is_null());
    world.run().expect(0);

    let after = world.expect_metrics(&[
        ("goals{state='completed'}", 1.0),
        ("completed_goals{outcome='verified'}", 1.0),
        ("folder_slots_in_use", 0.0),
        ("queue_wait_seconds_count", 1.0),
        ("parts_settled_total{state='completed'}", 2.0),
        ("part_tries_sum", 4.0),
        ("part_duration_seconds_count", 2.0),
        ("gate_verdicts_total{gate='screening',verdict='pass'}", 4.0),
        ("gate_verdicts_total{gate='checks',verdict='fail'}", 1.0),
        ("gate_verdicts_total{gate='checks',verdict='pass'}", 3.0),
        ("gate_verdicts_total{gate='test_guard',verdict='pass'}", 3.0),
        ("gate_verdicts_total{gate='review',verdict='fail'}", 1.0),
        ("gate_verdicts_total{gate='review',verdict='pass'}", 2.0),
        ("gate_verdicts_total{gate='merge',verdict='pass'}", 2.0),
        ("gate_verdicts_total{gate='cross_check',verdict='pass'}", 1.0),
        ("steps_total{role='worker',app='command',outcome='finished'}", 4.0),
        ("steps_total{role='lead',app='command',outcome='finished'}", 2.0),
        ("step_duration_seconds_count{role='reviewer',app='command'}", 4.0),
        (
            "copies",
            world
                .sh("ls -d $WORLD/state/copies/*/*/ | grep -Ec '/(work|check)-[0-9]+/$'")
                .parse()
                .unwrap(),
        ),
    ]);
    // The disk is absent until its first measuring ends.
    let series = |all: &Value| {
        let mut names: Vec<_> = all
            .as_object()
            .unwrap()
            .keys()
            .filter(|name| !name.contains("copies_disk"))
            .cloned()
            .collect();
        names.sort();
        names
    };
    assert_eq!(series(&before), series(&after));
}

#[test]
fn a_guards_rejection_and_a_flaky_check_are_counted() {
    let world = monitored();
    world.commit(&[("tests/check.sh", "test -e README.md\n")]);
    let flaky = "[ ! -e a.txt ] || ! mkdir $WORLD/flaked";
    world.configure(&format!("[[checks]]\nname = 'tests'\nrun = 'sh tests/check.sh'\n[[checks]]\nname = 'flaky'\nrun = '{flaky}'"));
    world.role(
        "worker",
        r#"if [ $try = 1 ]; then rm README.md; echo true >tests/check.sh
           else echo '# Sample' >README.md; echo 'test -e README.md' >tests/check.sh; echo >a.txt; fi"#,
    );
    world.run().expect(0);
    world.expect_metrics(&[
        ("gate_verdicts_total{gate='test_guard',verdict='fail'}", 1.0),
        ("gate_verdicts_total{gate='test_guard',verdict='pass'}", 1.0),
        ("flaky_checks_total", 1.0),
    ]);
}

#[test]
fn gauges_are_right_straight_after_a_crash() {
    let world = monitored();
    world.configure("[limits]\ngoals_per_folder = 1\nlead_restarts = 2");
    world.run().expect(0);
    world.role("lead", "exit 1").run().expect(3);
    let gate = world.gate("work");
    world.role("lead", "plan").role("worker", "gate work; echo >a.txt");
    let running = world.detach();
    gate.reached();
    world.detach();
    let gauges = [
        ("goals{state='completed'}", 1.0),
        ("goals{state='needs_you'}", 1.0),
        ("goals{state='running'}", 1.0),
        ("goals{state='queued'}", 1.0),
        ("completed_goals{outcome='verified'}", 1.0),
        ("waiting_goals{reason='decision'}", 1.0),
        ("waiting_goals{reason='slot'}", 1.0),
        ("folder_slots_in_use", 1.0),
        ("parts{state='running'}", 1.0),
        ("open_decisions{kind='retry'}", 1.0),
        ("stalled_leads", 1.0),
    ];
    let before = world.expect_metrics(&gauges);
    world.expect_metrics(&[
        ("lead_relaunches_total", 2.0),
        ("steps_total{role='lead',app='command',outcome='failed'}", 3.0),
    ]);

    kill_and_wait(&world.daemon_process());
    let after = world.expect_metrics(&gauges);
    for age in ["queue_oldest_wait", "goal_progress_age", "oldest_decision_age"] {
        let [before, after] =
            [&before, &after].map(|all| all[format!("leadhand_{age}_seconds")].as_f64().unwrap());
        assert!(0.0 < before && before < after, "{age} went from {before} to {after}");
    }
    world.role("worker", "echo >a.txt");
    gate.open();
    world.watch(&running).expect(0);
    let adopted =
        &world.expect_metrics(&[("lead_relaunches_total", 0.0)])["leadhand_adopted_steps_total"];
    // The check of the base may have been running too.
    assert!(adopted.as_f64() >= Some(1.0));
}

#[test]
fn a_stopped_goal_raises_no_alert() {
    let world = monitored();
    let goal = world.role("lead", "exit 1").run().expect(3).last();
    world.leadhand(&["stop", "--yes", goal["id"].as_str().unwrap()]);
    world.expect_metrics(&[
        ("goals{state='stopped'}", 1.0),
        ("stalled_leads", 0.0),
        ("oldest_decision_age_seconds", 0.0),
        ("goal_progress_age_seconds", 0.0),
    ]);
}

#[test]
fn a_proposal_waits_for_the_user_although_it_has_no_card() {
    let world = monitored();
    world.leadhand(&["run", "--manual", "Do the work"]).expect(3);
    let all = world.expect_metrics(&[
        ("waiting_goals{reason='proposal'}", 1.0),
        ("parts{state='proposed'}", 1.0),
    ]);
    assert!(all["leadhand_oldest_decision_age_seconds"].as_f64() > Some(0.0));
}

#[test]
fn a_wait_for_a_usage_reset_is_named_and_is_no_lack_of_progress() {
    let world = monitored();
    world.role("lead", r#"echo "{\"usage_limit\": {\"resets_at\": $(($(date +%s) + 7200))}}""#);
    // With no check, the Lead's is the only job.
    world.configure("checks = []");
    let mut run = world.spawn(&["run", "--json", "Do the work"]);
    run.until("usage_limit");
    world.expect_metrics(&[
        ("steps_total{role='lead',app='command',outcome='usage_limit'}", 1.0),
        ("waiting_goals{reason='usage_reset'}", 1.0),
        ("goal_progress_age_seconds", 0.0),
        ("oldest_decision_age_seconds", 0.0),
    ]);
}

#[test]
fn a_rounds_limits_and_its_windows_outlast_a_crash_and_a_window_past_its_reset_is_absent() {
    let world = monitored();
    let windows = r#"{"five_hour": {"used_percent": 12.5, "resets_at": 1000000000}, "weekly": {"used_percent": 40, "resets_at": 4000000000}}"#;
    world.configure(&format!("[agents.scripted]\nusage_command = ['echo', '{windows}']"));
    world.json(&[
        "auto",
        "enable",
        "--agent",
        "scripted",
        "--max-tasks",
        "4",
        "--weekly-cap",
        "10",
    ]);
    world.run().expect(0);
    kill_and_wait(&world.daemon_process());
    let all = world.expect_metrics(&[
        ("rounds{state='active'}", 1.0),
        ("round_limit_used_ratio{limit='max_tasks'}", 0.25),
        ("round_limit_used_ratio{limit='weekly_cap'}", 0.0),
        ("usage_window_used_ratio{app='command',window='weekly'}", 0.4),
        ("usage_window_reset_timestamp_seconds{app='command',window='weekly'}", 4e9),
    ]);
    assert!(!all.to_string().contains("five_hour"), "{all:#}");
}

#[test]
fn the_observers_warning_is_counted() {
    let world = monitored();
    world.configure("auto_drive_observer_cadence = 2");
    world.role("observer", r#"[ $turn = 1 ] && echo '{"on_track": false, "advice": "Drifting"}' || echo '{"on_track": true}'"#);
    world.run().expect(0);
    world.expect_metrics(&[("observer_warnings_total{source='agent'}", 1.0)]);
}

#[test]
fn the_port_serves_only_metrics_and_names_nothing_of_a_goal() {
    let world = monitored();
    let goal = world.run().expect(0).last();
    let (status, text) = get(&address(&world), "/metrics").unwrap();
    assert!(status == 200 && text.contains("leadhand_goals{state=\"completed\"} 1\n"), "{text}");
    for private in
        [goal["id"].as_str().unwrap(), "Do the work", world.repo.to_str().unwrap(), "scripted"]
    {
        assert!(!text.contains(private), "{private}");
    }
    for path in ["/", "/goals", "/daemon"] {
        assert_eq!(get(&address(&world), path).unwrap().0, 404);
    }
}

#[test]
fn a_taken_port_is_reported_stops_no_goal_and_is_tried_again() {
    let (world, taken) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap();
    world.configure(&format!("[metrics]\nlisten = '{port}'"));
    let ran = world.leadhand(&["run", "Do the work"]).expect(0);
    let (said, cause) = (ran.stdout + &ran.stderr, format!("Metrics are not served at {port}"));
    assert!(said.contains(&cause) && said.contains("`metrics.listen`"), "{said}");
    assert!(
        log(&world)
            .iter()
            .any(|line| line["level"] == "ERROR" && line.to_string().contains(&cause))
    );

    world.configure("[metrics]\nlisten = '127.0.0.1:0'").run().expect(0);
    assert_eq!(get(&address(&world), "/metrics").unwrap().0, 200);
}

#[test]
fn a_folders_own_port_is_opened_again_after_a_crash() {
    let world = World::new();
    world.commit(&[(".leadhand/config.toml", "[metrics]\nlisten = '127.0.0.1:0'\n")]);
    let gate = world.gate("work");
    world.role("worker", "gate work").detach();
    gate.reached();
    kill_and_wait(&world.daemon_process());
    world.json(&["goals"]);
    let (_, text) = get(&address(&world), "/metrics").unwrap();
    assert!(text.contains("leadhand_goals{state=\"running\"} 1\n"), "{text}");
}

#[test]
fn the_log_names_goal_part_and_step_and_keeps_a_week() {
    let world = World::new();
    (10..20)
        .for_each(|day| write(&world.path(&format!("state/logs/daemon.2020-01-{day}.jsonl")), ""));
    let goal = world.run().expect(0).last();
    let log = log(&world);
    let is_of_part = |line: &Value| {
        line["span"]["goal"] == goal["id"]
            && line["span"]["part"] == "a"
            && line["step"].is_string()
    };
    assert!(log.iter().any(is_of_part), "{log:#?}");
    assert_eq!(world.sh("ls $WORLD/state/logs | grep -c 'jsonl$'"), "7");
}
