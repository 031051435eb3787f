//! What leadhand itself adds to a goal.

use crate::{
    Options,
    rig::{self, INSTANT_WORKER, Rig, WAITING_WORKER, median, time},
};
use std::{fs, process::Command, time::Duration};

const SAMPLES: usize = 9;

pub fn chain(_: &Options) -> String {
    let once = |_| {
        let rig = Rig::new(4);
        rig.plan(rig::chain(5));
        time(|| rig.run())
    };
    format!("{:.0} ms", median((0..SAMPLES).map(once)))
}

pub fn small_part(options: &Options) -> String {
    part(options, 4, 40)
}

pub fn large_part(options: &Options) -> String {
    part(options, 50_000, 20)
}

/// The median time from one landing to the next, so that making the copies is not in it.
fn part(options: &Options, files: usize, parts: usize) -> String {
    let rig = Rig::new(files);
    let landings = rig::times_of(&rig.plan(rig::chain(parts)).run(), "part_landed");
    let ours = median(landings.windows(2).map(|pair| pair[1] - pair[0]));
    let Some(script) = &options.floor else { return format!("{ours:.0} ms") };
    let floor: f64 = rig::output(Command::new("bash").arg(script).arg(&rig.repo)).parse().unwrap();
    format!("{ours:.0} ms; the floor {floor:.0} ms; {:.2} ×", ours / floor)
}

pub fn first_agent(_: &Options) -> String {
    let once = |_| {
        let rig = Rig::new(4);
        rig.agent(WAITING_WORKER, ":");
        time(|| rig.detach())
    };
    format!("{:.0} ms", median((0..SAMPLES).map(once)))
}

pub fn idle(_: &Options) -> String {
    let rig = Rig::new(4);
    rig.agent("", WAITING_WORKER).detach();
    // Threads that the start has left over end within ten seconds.
    std::thread::sleep(Duration::from_secs(12));
    let (pids, span) = (rig.processes(), 20);
    let switches = || {
        let threads =
            pids.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")).unwrap());
        threads
            .map(|thread| {
                rig::proc_sum(thread.unwrap().path().join("status"), "voluntary_ctxt_switches:")
            })
            .sum::<f64>()
    };
    let before = switches();
    std::thread::sleep(Duration::from_secs(span));
    format!(
        "{:.1} MB in {} processes; {:.2} wake-ups a second",
        rig::megabytes(&pids),
        pids.len(),
        (switches() - before) / span as f64
    )
}

pub fn graph(_: &Options) -> String {
    let rig = Rig::new(4);
    let after: [&[usize]; 12] =
        [&[], &[], &[], &[], &[0], &[0, 1], &[2], &[3], &[4, 5], &[6], &[7], &[]];
    rig.configure("sleep 1", "parallel_parts = 12\ncheck_steps = 12")
        .agent("sleep 2", INSTANT_WORKER);
    let took = time(|| rig.plan(after.map(<[_]>::to_vec).into()).run()) / 1e3;
    // The plan; three levels of work, checks and review; the Lead's finish and the cross-check.
    let critical = 2.0 + 3.0 * (2.0 + 1.0 + 2.0) + 2.0 + 2.0;
    format!("{took:.1} s; the critical path {critical} s; {:.2} ×", took / critical)
}

pub fn calls(_: &Options) -> String {
    let events = Rig::new(4).plan(vec![Vec::new(); 6]).run();
    format!("{}; 2n + 3 is 15", events[events.len() - 1]["agent_steps"])
}

pub fn adoption(_: &Options) -> String {
    let rig = Rig::new(4);
    rig.agent("", WAITING_WORKER).detach();
    let once = |_| {
        rig.sh(&format!("kill -9 {}", rig.daemon()));
        time(|| while !rig.leadhand(&["metrics"]).contains("leadhand_adopted_steps_total 1") {})
    };
    format!("{:.0} ms", median((0..SAMPLES).map(once)))
}
