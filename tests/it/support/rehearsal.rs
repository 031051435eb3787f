//! One goal's rules on a simulated clock, with the test in the place of every agent.

use jiff::{SignedDuration, Timestamp};
use leadhand::domain::{
    goal::{Admission, Charter, Goal, Input},
    job::{Job, Output, Report, Residue, Task},
    settings::{Agent, Check, Settings},
};
use serde_json::{Value, json};

pub struct Rehearsal {
    pub goal: Goal,
    pub now: Timestamp,
    /// The name of every event that the user has been shown.
    pub shown: Vec<String>,
}

impl Rehearsal {
    /// A goal whose Lead has just planned `parts`. Its agent is called `scripted`.
    pub fn new(settings: &str, watched: bool, parts: &[Value]) -> Self {
        let mut settings: Settings = toml::from_str(settings).unwrap();
        settings.agents.insert("scripted".into(), Agent::default());
        settings.checks.push(Check::of("true"));
        let cast = Charter::cast(&settings, &["scripted".into()]).unwrap();
        let mut charter = Charter { id: "goal".into(), settings, cast, ..Charter::default() };
        charter.folder.git_dir = Some(".git".into());
        let mut this =
            Self { goal: Goal::default(), now: Timestamp::UNIX_EPOCH, shown: Vec::new() };
        this.give(Input::Start(Box::new(charter), Default::default()));
        this.give(Input::Watched(watched));
        let plan = Output::Said { reply: Some(json!({"actions": parts})), problems: Vec::new() };
        this.end(|job| matches!(job, Job::Lead { .. }), Ok(plan), Residue::default());
        while let Some(job) = this.goal.jobs.values().map(|open| open.job.clone()).find(is_chore) {
            let output = match job {
                Job::Baseline { .. } => Output::Checked(Default::default()),
                _ => Output::Published(None),
            };
            this.end(|open| *open == job, Ok(output), Residue::default());
        }
        this
    }

    pub fn give(&mut self, input: Input) {
        let entries = self.goal.handle(input, self.now).unwrap();
        self.shown.extend(entries.into_iter().filter_map(|entry| Some(entry.line?.event)));
        if matches!(self.goal.admission, Admission::Queued(_)) {
            self.give(Input::Admitted);
        }
    }

    pub fn pass(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
        self.give(Input::Tick);
    }

    /// Ends the first open job that `is_it` picks.
    pub fn end(
        &mut self,
        is_it: impl Fn(&Job) -> bool,
        result: Result<Output, leadhand::domain::job::Setback>,
        residue: Residue,
    ) {
        let (id, _) = self.goal.jobs.iter().find(|(_, open)| is_it(&open.job)).unwrap();
        self.give(Input::Finished(*id, Box::new(Report { residue, result })));
    }

    /// The parts whose workers are running.
    pub fn at_work(&self) -> String {
        let jobs = self.goal.jobs.values().map(|open| &open.job).filter(|job| is_work(job));
        jobs.map(|job| job.part().unwrap().to_string()).collect::<Vec<_>>().join(" ")
    }
}

pub fn is_work(job: &Job) -> bool {
    matches!(job, Job::Part(_, Task::Work { .. }))
}

fn is_chore(job: &Job) -> bool {
    matches!(job, Job::Baseline { .. } | Job::Publish { .. })
}
