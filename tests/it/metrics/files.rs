//! The dashboards and the alerts agree with the code and with each other.

use leadhand::domain::metrics::ALL;
use regex::Regex;
use serde_json::Value;
use std::{collections::BTreeSet, fs};

const ALERTS: &str = include_str!("../../../config/monitoring/alerts.yml");

fn dashboards() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/dashboards")).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn captured<'a>(pattern: &str, text: &'a str) -> BTreeSet<&'a str> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found.get(1).unwrap().as_str())
        .collect()
}

#[test]
fn every_metric_is_shown_and_every_name_that_is_used_exists() {
    let known: BTreeSet<_> = ALL.iter().map(|metric| metric.name).collect();
    let name = r"\b(leadhand_[a-z_]+?)(?:_bucket|_sum|_count)?\b";
    assert_eq!(captured(name, &dashboards().concat()), known);
    assert!(captured(name, ALERTS).is_subset(&known));
}

#[test]
fn every_panel_has_a_description_a_unit_and_the_chosen_data_source() {
    for dashboard in dashboards() {
        let dashboard: Value = dashboard.parse().unwrap();
        assert_eq!(dashboard["templating"]["list"][0]["name"], "datasource");
        for panel in
            dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row")
        {
            let is_whole = panel["description"].is_string()
                && panel["fieldConfig"]["defaults"]["unit"].is_string()
                && panel["datasource"]["uid"] == "${datasource}";
            assert!(is_whole, "{}", panel["title"]);
        }
    }
}

#[test]
fn every_alert_has_its_section_and_is_tested_firing_and_quiet() {
    let alerts = captured(r"- alert: (\w+)", ALERTS);
    assert_eq!(alerts.len(), 7);
    assert_eq!(captured(r"### (Leadhand\w+)", include_str!("../../../docs/monitoring.md")), alerts);
    for alert in &alerts {
        assert!(
            ALERTS.contains(&format!("runbook: docs/monitoring.md#{}\n", alert.to_lowercase())),
            "{alert}"
        );
    }
    let tests = include_str!("../../../config/monitoring/alerts.test.yml");
    assert_eq!(captured(r"alertname: (\w+), exp_alerts: \[\]", tests), alerts);
    assert_eq!(captured(r"alertname: (\w+)\s+exp_alerts:\s+- ", tests), alerts);
}
