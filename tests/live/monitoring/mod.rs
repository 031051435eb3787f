//! A real Prometheus, with the shipped configuration, watches a daemon through a mixed workload.

mod files;
mod prometheus;

use crate::{
    model::{Answer, INPUT_TOKENS, OUTPUT_TOKENS},
    rig::{App, Rig, User, isolated},
    support::{World, part, scrape::get},
};
use jiff::{SignedDuration, Timestamp};
use leadhand::domain::usage::{Window, Windows};
use prometheus::Prometheus;
use serde_json::{Value, json};
use std::{collections::BTreeMap, fs, path::PathBuf};

const LISTEN: &str = "127.0.0.1:9477";

fn shipped(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn dashboards() -> Vec<Value> {
    let files = fs::read_dir(shipped("dashboards")).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap().parse().unwrap()).collect()
}

#[test]
fn every_panel_shows_what_a_mixed_workload_did() {
    isolated(User::Ordinary, async {
        let rig = claude().await;
        let mut world = World::new();
        let for_claude = rig.environment.0.iter().filter(|(name, _)| *name != "HOME");
        world.variables.extend(for_claude.map(|(name, value)| (name.clone(), value.clone())));
        world.configure(&format!(
            "[metrics]\nlisten = '{LISTEN}'\n[limits]\ngoals_per_folder = 1\nlead_restarts = 2"
        ));
        // Any command starts the daemon, and with nothing to do it outlasts the ten seconds that it would stay for.
        world.json(&["goals"]);
        let prometheus = Prometheus::start();
        prometheus.wait_for("time() - leadhand_process_start_time_seconds > 15 and up == 1");

        let cost = work(&world);
        prometheus.wait_for("ALERTS{alertname='LeadhandLeadOutOfRestarts', alertstate='firing'}");
        prometheus.wait_for("ALERTS{alertname='LeadhandUsageNearLimit'}");
        prometheus.wait_for("leadhand_goals{state='queued'} == 1");
        let shown = panels(&prometheus);

        let requests = rig.model.requests().len() as u64;
        assert!(cost > 0.0 && requests > 0);
        let expected = [
            ("Running/goals", 1.0),
            ("Queued/goals", 1.0),
            ("Need you/goals", 1.0),
            ("Parts verified/parts", 3.0),
            ("Leads out of restarts/goals", 1.0),
            ("Completed goals/verified", 2.0),
            ("What goals wait for/decision", 1.0),
            ("What goals wait for/slot", 1.0),
            ("Open decisions/retry", 1.0),
            ("Folder slots and queue/slots in use", 1.0),
            ("Failed tries by gate/checks", 1.0),
            ("Failed tries by gate/review", 1.0),
            ("Tries per verified part/mean", 5.0 / 3.0),
            ("Cost/cost", cost),
            ("Cost by role and app/worker, claude", cost),
            ("Cost per verified part/cost", cost / 3.0),
            ("Input tokens/tokens", (requests * INPUT_TOKENS) as f64),
            ("Output tokens/tokens", (requests * OUTPUT_TOKENS) as f64),
            ("Steps by role and app/worker, command", 4.0),
            ("Steps by role and app/worker, claude", 1.0),
            ("Steps that did not finish/lead, command: failed", 3.0),
            ("Usage windows now/claude, five_hour", 0.95),
            ("Usage windows now/claude, weekly", 0.4),
            ("Round limits/max_tasks", 0.25),
            ("Daemon/daemon", 1.0),
            ("Restarts and recoveries/Lead relaunches", 2.0),
            ("Firing alerts/LeadhandLeadOutOfRestarts", 1.0),
        ];
        for (series, value) in expected {
            let is_right = shown.get(series).is_some_and(|found| (found - value).abs() < 1e-9);
            assert!(is_right, "{series} is not {value}: {shown:#?}");
        }
        files::promtool(&["check", "metrics"], &get(LISTEN, "/metrics").unwrap().1);

        world.leadhand(&["down"]).expect(0);
        prometheus.wait_for("ALERTS{alertname='LeadhandDaemonDown'}");
    });
}

/// The real Claude Code, as a worker that writes one file under a subscription.
async fn claude() -> Rig {
    let mut rig = Rig::new(App::Claude, |request| match request.outputs.is_empty() {
        true => Answer::Shell("echo done >c.txt".into()),
        false => Answer::Reply(json!({})),
    })
    .await;
    let resets_at = Some(Timestamp::now() + SignedDuration::from_hours(2));
    let window = move |used_percent| Some(Window { used_percent, resets_at });
    rig.script_windows(move |_| Windows { five_hour: window(95.0), weekly: window(40.0) });
    rig
}

/// Leaves two goals verified, one stalled, one running and one queued. Returns what Claude's goal says it cost.
fn work(world: &World) -> f64 {
    world.plan(&[part("a", json!({})), part("b", json!({}))]);
    world.role("worker", "rm -f broken; echo $try >$part.txt; [ $part$try != a1 ] || touch broken");
    world.role(
        "reviewer",
        r#"[ "$part$try" = b1 ] && echo '{"pass": false, "findings": [{"requirement": 2, "problem": "Untidy"}]}' || echo '{"pass": true}'"#,
    );
    world.run().expect(0);
    world.role("lead", "exit 1").run().expect(3);

    world.json(&["auto", "enable", "--agent", "claude", "--max-tasks", "4"]);
    let paid = world.role("lead", "plan").plan(&[part("c", json!({}))]).run().expect(0).last();

    let gate = world.gate("lead");
    world.role("lead", "gate lead").detach();
    gate.reached();
    world.detach();
    paid["usage"]["cost_usd"].as_f64().unwrap()
}

/// Runs each query as Grafana would, and returns the newest values by "panel/legend". Each has to give a number.
fn panels(prometheus: &Prometheus) -> BTreeMap<String, f64> {
    // At the very time of a scrape, `increase` has nothing to extrapolate to.
    let at = prometheus.wait_for("timestamp(up)");
    let variables = [("$instance", ".*"), ("$__range", "6h"), ("$__rate_interval", "10m")];
    let (mut shown, mut empty) = (BTreeMap::new(), Vec::new());
    for dashboard in dashboards() {
        for panel in dashboard["panels"].as_array().unwrap() {
            for target in panel["targets"].as_array().into_iter().flatten() {
                let text = |value: &Value| value.as_str().unwrap().to_owned();
                let query = variables
                    .iter()
                    .fold(text(&target["expr"]), |query, (name, value)| query.replace(name, value));
                let found = prometheus.query(&query, Some(at));
                if !found.iter().any(|(_, value)| value.is_finite()) {
                    empty.push(query);
                }
                for (labels, value) in found {
                    let legend = labels
                        .iter()
                        .fold(text(&target["legendFormat"]), |legend, (name, value)| {
                            legend.replace(&["{{", name, "}}"].concat(), value)
                        });
                    assert!(!legend.contains("{{"), "{legend} names a label that its query lacks");
                    shown.insert(format!("{}/{legend}", text(&panel["title"])), value);
                }
            }
        }
    }
    assert!(empty.is_empty(), "no data: {empty:#?}");
    shown
}
