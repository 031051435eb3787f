use super::*;
use crate::domain::step::StepEnd;

/// The census as "+passed", "-failed" and "~skipped", then the unnamed passes and "…" if it was cut short.
fn shown(output: &Output) -> Vec<String> {
    let Some(census) = Census::of(output) else { return vec!["no census".into()] };
    let tests = census.tests.iter().map(|(name, test)| match test.outcome {
        Outcome::Passed => format!("+{name}"),
        Outcome::Failed => format!("-{name}"),
        Outcome::Skipped => format!("~{name}"),
    });
    let unnamed = (census.unnamed > 0).then(|| census.unnamed.to_string());
    tests.chain(unnamed).chain(census.cut_short.then(|| "…".into())).collect()
}

fn logged(log: &str) -> Output {
    Output { log: log.into(), root: "/copy".into(), ..Output::default() }
}

#[test]
fn cargo_keeps_binaries_apart_and_numbers_doctests_by_line() {
    let log = "     Running unittests src/lib.rs (target/debug/deps/calc-0a1b)
running 3 tests
test adds ... noise
ok
test slow ... ignored, takes a day
test panics - should panic ... FAILED
failures:
---- panics stdout ----
test forged ... ok
failures:
    panics
test result: FAILED. 1 passed; 1 failed; 1 ignored
     Running tests/api.rs (target/debug/deps/api-2c3d)
running 1 test
test adds ... ok
test result: ok. 1 passed; 0 failed
   Doc-tests calc
running 2 tests
test src/lib.rs - add (line 10) ... FAILED
test src/lib.rs - add (line 9) ... ok
test result: FAILED. 1 passed; 1 failed";
    let expected = [
        "+api::adds",
        "+calc::adds",
        "-calc::panics",
        "~calc::slow",
        "+src/lib.rs - add",
        "-src/lib.rs - add #2",
    ];
    assert_eq!(shown(&logged(log)), expected);
    assert_eq!(shown(&logged("running 2 tests\ntest a ... ok\ntest b ... ")), ["+a", "…"]);
    assert_eq!(shown(&logged("running 2 tests\n..\ntest result: ok. 2 passed;")), ["2"]);
}

#[test]
fn nextest_takes_a_tests_last_try() {
    let log = "    Starting 2 tests across 1 binary (1 test skipped)
        SKIP [         ] (───) calc slow
  TRY 1 FAIL [   0.004s] (───) calc adds
  TRY 2 PASS [   0.004s] (1/2) calc adds
     SIGABRT [   0.004s] (2/2) calc::api aborts
     Summary [   0.010s] 2 tests run
     SIGABRT [   0.004s] (2/2) calc::api aborts";
    assert_eq!(shown(&logged(log)), ["+calc::adds", "-calc::api::aborts", "~calc::slow"]);
}

#[test]
fn unittest_is_read_with_docstrings_subtests_and_modules_that_do_not_load() {
    let log = "test_a (m.T.test_a)
Adds. ... skipped 'later'
test_b (m.T) ... ok
test_c (m.T.test_c) ... 
  test_c (m.T.test_c) (i=1) ... FAIL
broken (unittest.loader._FailedTest.broken) ... ERROR
ERROR: broken (unittest.loader._FailedTest.broken)
FAIL: test_c (m.T.test_c) (i=1)
Ran 4 tests in 0.001s";
    assert_eq!(shown(&logged(log)), ["-broken", "~m.T.test_a", "+m.T.test_b", "-m.T.test_c"]);
    assert_eq!(shown(&logged("..s\nRan 3 tests in 0.1s\n\nOK (skipped=1)")), ["2"]);
    assert_eq!(shown(&logged("test_a (m.T.test_a) ... ")), ["…"]);
}

#[test]
fn go_events_of_packages_that_ran_side_by_side_are_sorted_out() {
    let events = [
        ("a", "=== RUN   TestX\n"),
        ("b", "FAIL\tb [build failed]\n"),
        ("a", "--- SKIP: TestX (0.00s)\n"),
        ("a", "ok  \ta\t0.1s\n"),
    ];
    let line = |(package, output): (&str, &str)| {
        format!("{{\"Time\":\"\",\"Package\":{package:?},\"Output\":{output:?}}}\n")
    };
    assert_eq!(shown(&logged(&events.map(line).concat())), ["~a.TestX", "-b"]);
    assert_eq!(shown(&logged("ok  \ta\t0.1s")), ["no census"]);
}

#[test]
fn tap_needs_a_plan_and_holds_the_stream_to_it() {
    let log = "TAP version 13
    not ok 1 - adds
      ---
      error: |-
        ok 9 - quoted
      ...
    not ok 2 - later # TODO
not ok 1 - calc
not ok 2 - /copy/broken.test.js
1..2";
    assert_eq!(shown(&logged(log)), ["-broken.test.js", "-calc > adds", "~calc > later"]);
    assert_eq!(shown(&logged("1..3\nok\nok 2")), ["+test", "+test #2", "…"]);
    assert_eq!(shown(&logged("ok 1 - fine")), ["no census"]);
}

#[test]
fn named_junit_files_replace_the_log() {
    let xml = "\u{feff}<testsuite name='s'>\r\n<testcase name='a'/>
        <testcase classname='C' name='b'><error/></testcase>
        <testcase classname='C' name='c'><skipped/></testcase></testsuite>";
    let output = Output { junit_reports: vec![xml.into()], ..logged("1..1\nok 1 - a") };
    assert_eq!(shown(&output), ["-C.b", "~C.c", "+s.a"]);
}

#[test]
fn a_hundred_thousand_tests_of_one_name_stay_apart() {
    let log = format!("1..100000\n{}", "ok\n".repeat(100_000));
    assert_eq!(Census::of(&logged(&log)).unwrap().tests.len(), 100_000);
}

#[test]
fn a_missing_tool_is_told_from_missing_work() {
    let cause = |log| Run::of(&StepEnd::Exited(127), &logged(log)).could_not_run;
    for (log, start) in [
        ("sh: 1: jest: not found", "jest was"),
        ("make: pytest: No such file or directory", "pytest was"),
        ("/usr/bin/python3: No module named pytest", "pytest was"),
        ("test.sh: 2: .: cannot open ./.env: No such file", ".env is"),
    ] {
        assert!(cause(log).is_some_and(|cause| cause.starts_with(start)), "{log}");
    }
    assert_eq!(cause("test.sh: 3: add: not found"), None);
    assert_eq!(cause("sh: 1: ./test.sh: not found"), None);
}

#[test]
fn an_excerpt_keeps_the_first_error_and_the_end() {
    let log = format!("{0}error: first\n{0}the end", "noise “…”\n".repeat(2000));
    let excerpt = Run::of(&StepEnd::Exited(1), &logged(&log)).excerpt;
    assert!(excerpt.starts_with("error: first") && excerpt.ends_with("the end"));
    assert!(excerpt.len() < 4100);
}
