//! Properties of the parsers that we wrote: app streams, test output and durations.

use leadhand::{
    adapters::apps::{self, Ending, Turn},
    domain::{
        census::{Census, Output},
        environment::Environment,
        evidence::TestCounts,
        settings::Limits,
        step::{Program, StepEnd, StepOutcome, StepSpec},
        text,
    },
};
use proptest::{collection, prelude::*, sample::select};
use serde_json::{Value, json};
use std::time::Duration;

/// The keys and values that the apps' protocols use, so that random JSON gets past the first look.
const APP_WORDS: &[&str] = &[
    "type",
    "subtype",
    "result",
    "system",
    "init",
    "assistant",
    "message",
    "content",
    "text",
    "item",
    "usage",
    "error",
    "item.completed",
    "turn.completed",
    "turn.failed",
    "rate_limit_event",
    "rate_limit_info",
    "resetsAt",
    "modelUsage",
    "id",
    "method",
    "params",
    "session/update",
    "update",
    "sessionId",
    "is_error",
    "input_tokens",
    "retry_delay_ms",
    "api_retry",
];

/// Pieces of the runners' lines.
const RUNNER_WORDS: &[&str] = &[
    "ok ",
    "not ok ",
    "1..",
    "# SKIP",
    "    ",
    "test ",
    " ... ",
    "FAILED",
    "running ",
    " tests",
    "test result: ",
    "     Running ",
    "--- PASS: ",
    "--- FAIL: ",
    "=== RUN   ",
    "Ran ",
    "OK",
    " (",
    ")",
    "\n",
    "\n",
    "\n",
    "0",
    "2",
    "99999999999999999999",
    "界",
    "::",
];

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        select(APP_WORDS).prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        ".{0,8}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 24, 5, |inner| {
        let object = collection::vec((select(APP_WORDS), inner.clone()), 0..6)
            .prop_map(|entries| entries.into_iter().collect());
        prop_oneof![4 => object, 1 => collection::vec(inner, 0..3).prop_map(Value::from)]
    })
}

fn hear(app: &str, lines: &[String], exit: i32) -> StepOutcome {
    let folder = tempfile::tempdir().unwrap();
    let call = json!({"agent": {"app": app, "command": ["/bin/sh"]}, "instructions": "", "prompt": "Work", "request": {},
                      "reply_schema": {"type": "object"}, "permission": "edit", "subagents": true, "denied_commands": []});
    let spec = json!({"goal": "goal", "id": "step", "directory": folder.path(), "program": {"agent": call}, "variables": {},
                      "timeout": {"secs": 1, "nanos": 0}});
    let spec: StepSpec = serde_json::from_value(spec).unwrap();
    let Program::Agent(call) = &spec.program else { unreachable!() };
    let environment = Environment::from_iter([("HOME", folder.path().to_str().unwrap())]);
    let turn = Turn {
        spec: &spec,
        call,
        follow_up: None,
        environment: &environment,
        folder: folder.path(),
    };
    let (_, mut dialogue) = apps::begin(&turn).unwrap();
    dialogue.open();
    lines.iter().for_each(|line| drop(dialogue.hear(line)));
    dialogue.conclude(Ending { cut: None, exit: Some(exit), errors: String::new() })
}

fn counts(log: String) -> Option<TestCounts> {
    Census::of(&Output { log, root: "/copy".into(), ..Output::default() })
        .map(|census| census.counts())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_stream_breaks_an_app_or_gives_a_negative_cost(lines in collection::vec(any_json().prop_map(|line| line.to_string()), 0..12)) {
        for app in apps::names() {
            prop_assert!(hear(app, &lines, 1).usage.cost_usd.is_none_or(|cost| cost >= 0.0));
        }
    }

    #[test]
    fn words_alone_are_never_a_result(lines in collection::vec("[^{\n]{0,40}", 0..6)) {
        for app in apps::names().filter(|app| *app != "command") {
            prop_assert_ne!(hear(app, &lines, 0).end, StepEnd::Finished);
        }
    }

    #[test]
    fn a_programs_last_object_is_its_reply(noise in collection::vec("[a-z0-9 .:界]{0,30}", 0..5), problem in ".{0,40}", pretty: bool) {
        let reply = json!({"pass": false, "findings": [{"problem": problem}]});
        let printed = if pretty { format!("{reply:#}") } else { reply.to_string() };
        let lines: Vec<_> = [r#"{"pass": true}"#.to_owned()].into_iter().chain(noise).chain(printed.lines().map(str::to_owned)).collect();
        prop_assert_eq!(hear("command", &lines, 0).reply, Some(reply));
    }

    #[test]
    fn no_output_breaks_the_census(words in collection::vec(select(RUNNER_WORDS), 0..60)) {
        let log = words.concat();
        let lines = log.lines().count();
        prop_assert!(counts(log).is_none_or(|counts| counts.failed <= 2 * lines));
    }

    #[test]
    fn every_test_in_a_report_is_counted(outcomes in collection::vec(0..3usize, 1..40), name in "[a-z][a-z_]{0,8}") {
        let count = |outcome| outcomes.iter().filter(|each| **each == outcome).count();
        let expected = Some(TestCounts { passed: count(0), failed: count(1), skipped: count(2) });
        let lines = |line: &dyn Fn(usize, usize) -> String| outcomes.iter().zip(1..).map(|(outcome, n)| line(*outcome, n)).collect::<String>();

        let tap = lines(&|outcome, n| format!("{} {n} - {name}{n}{}\n", ["ok", "not ok", "ok"][outcome], ["", "", " # SKIP"][outcome]));
        prop_assert_eq!(counts(format!("{tap}1..{}\n", outcomes.len())), expected);

        let tests = lines(&|outcome, n| format!("test {name}{n} ... {}\n", ["ok", "FAILED", "ignored"][outcome]));
        let word = if count(1) > 0 { "FAILED" } else { "ok" };
        let summary = format!("test result: {word}. {} passed; {} failed; {} ignored; 0 measured; 0 filtered out", count(0), count(1), count(2));
        let start = format!("     Running unittests src/lib.rs (target/debug/deps/x-0123456789abcdef)\n\nrunning {} tests\n", outcomes.len());
        prop_assert_eq!(counts(format!("{start}{tests}\n{summary}; finished in 0.00s\n")), expected);
    }

    #[test]
    fn a_duration_reads_as_it_is_written(hours in 0..100u64, minutes in 0..100u64, space: bool) {
        let written = format!("step_timeout = '{hours}h{}{minutes}m'", if space { " " } else { "" });
        prop_assert_eq!(toml::from_str::<Limits>(&written).unwrap().step_timeout, Duration::from_secs(hours * 3_600 + minutes * 60));
    }

    #[test]
    fn nothing_that_a_terminal_acts_on_survives(words in "(\x1b|\\[|\\]|\x07|\u{9b}|\r|.){0,60}", bytes in 0..80usize) {
        prop_assert!(!text::line(&words, bytes).contains(char::is_control));
    }
}
