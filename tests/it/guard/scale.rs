//! The guard's rules on a large suite and a large diff.

use leadhand::domain::{
    census::{Output, Run},
    change::{Change, Entry},
    guard::{Calls, Comparison, Files, Survey, Texts, Verdict},
    settings::Check,
    step::StepEnd,
};
use std::{ops::Range, sync::Arc};

const FILES: usize = 1_000;

#[test]
fn one_lost_test_is_found_among_ten_thousand_that_were_renamed() {
    let kept = |file: usize| usize::from(file == 700)..10;
    let source = |verb: &str, file: usize, tests: Range<usize>| -> String {
        tests.map(|n| format!("check \"{verb} {file}.{n}\" {file} {n}\n")).collect()
    };
    let (mut changes, mut texts) = (Vec::new(), Texts::new());
    let mut logs = [format!("1..{}\n", FILES * 10), format!("1..{}\n", FILES * 10 - 1)];
    for file in 0..FILES {
        let [before, after] =
            [(0, "adds", 0..10), (1, "sums", kept(file))].map(|(side, verb, tests)| {
                logs[side].extend(tests.clone().map(|n| format!("ok - {verb} {file}.{n}\n")));
                let entry = Entry { mode: Entry::FILE, oid: format!("{verb}{file}").into() };
                texts.insert(entry.oid.clone(), source(verb, file, tests));
                Some(entry)
            });
        changes.push(Change { path: format!("tests/t{file}.sh"), before, after });
    }

    let check = Check::of("prove");
    let [before, after] = logs.map(|log| {
        let run = Run::of(&StepEnd::Finished, &Output { log, ..Output::default() });
        Verdict::of(&check, Arc::new(run), None)
    });
    let calls = Calls::trace(&check.run, &Files::new());
    let edits = Survey::new(&changes, vec![&calls], before.census()).edits(&texts);
    let comparison = Comparison::new(&check, &calls, &edits, (Some(&before), &after), false);
    let placed = comparison.edits_with_tests();
    let retrial = comparison.retrial(&placed).unwrap();
    let found = comparison.test_changes(Some((&retrial, &before)), &placed).unwrap();
    assert_eq!(
        (found.lost, found.paths),
        (vec!["adds 700.0".into()], vec!["tests/t700.sh".into()])
    );
}
