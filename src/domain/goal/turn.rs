//! One input, and everything that follows from it.

use super::{Admission, Charter, Entry, Event, Goal, Interrupt, Mode, event::PartEvent};
use crate::domain::{
    card::{Budget, Cause},
    design_review::Remark,
    environment::StoredEnvironment,
    ids::PartId,
    job::{Job, JobId, Lane, Report, Task},
    news::{News, Topic},
    refusal::Refusal,
    round::Terms,
    settings::Deliver,
};
use jiff::Timestamp;

#[derive(Clone, Debug)]
pub enum Input {
    Start(Box<Charter>, StoredEnvironment),
    /// The folder has a slot for the goal.
    Admitted,
    /// Time has passed.
    Tick,
    Finished(JobId, Box<Report>),
    /// Whether the withheld variables are out of reach.
    SecretsMissing(bool),
    Terms(Terms),
    Watched(bool),
    Steer(Steer),
}

/// What the user can do to a goal.
#[derive(Clone, Debug)]
pub enum Steer {
    Say(String),
    TakeOver,
    Pause,
    Resume(StoredEnvironment),
    Stop,
    Land(StoredEnvironment),
    Answer { card: u32, answer: String, words: Option<String> },
    Dismiss(u32),
    Remarks { card: u32, remarks: Vec<Remark> },
    Rule(Option<PartId>, super::Ruling),
}

pub(super) struct Turn<'a> {
    pub goal: &'a mut Goal,
    pub now: Timestamp,
    entries: Vec<Entry>,
    /// A job would have started if the goal had a slot.
    pub wants_slot: bool,
}

impl Goal {
    /// Applies `input` and all that follows from it. A refusal changes nothing.
    pub fn handle(&mut self, input: Input, now: Timestamp) -> Result<Vec<Entry>, Refusal> {
        let mut turn = Turn { goal: self, now, entries: Vec::new(), wants_slot: false };
        turn.take(input)?;
        turn.advance();
        Ok(turn.entries)
    }
}

impl Turn<'_> {
    fn take(&mut self, input: Input) -> Result<(), Refusal> {
        match input {
            Input::Start(charter, environment) => {
                let lands = charter.settings.deliver == Deliver::Merge;
                self.emit(Event::Started(charter));
                self.emit(Event::EnvironmentSet(environment));
                if lands {
                    self.emit(Event::LandingAsked);
                }
                self.tell(News::new(
                    Topic::Start,
                    "The goal is new. Read the repository and plan it.",
                ));
            }
            Input::Admitted if matches!(self.goal.admission, Admission::Queued(_)) => {
                self.emit(Event::AdmissionSet(Admission::Admitted));
            }
            Input::SecretsMissing(missing) if missing != self.goal.lacks_secrets => {
                self.emit(Event::SecretsMissing(missing))
            }
            Input::Finished(id, report) => self.finish_job(id, *report),
            Input::Steer(steer) => self.steer(steer)?,
            Input::Terms(terms) => self.take_terms(terms),
            Input::Watched(watched) if watched != self.goal.watched => {
                self.emit(Event::WatchedSet(watched))
            }
            Input::Tick | Input::Watched(_) | Input::Admitted | Input::SecretsMissing(_) => {}
        }
        Ok(())
    }

    fn steer(&mut self, steer: Steer) -> Result<(), Refusal> {
        let id = self.goal.charter.id.clone();
        if self.goal.is_completed()
            && !matches!(steer, Steer::Land(_) | Steer::Answer { .. } | Steer::Dismiss(_))
        {
            return Err(Refusal::new(
                format!("{id} is completed"),
                "Start a new goal with `leadhand run`",
            ));
        }
        match steer {
            Steer::Say(words) => self.say(words)?,
            Steer::TakeOver => {
                let idle = || {
                    Refusal::new(
                        "The Lead is not replying now",
                        format!("Talk to it with `leadhand say {id} TEXT`"),
                    )
                };
                self.goal.job_in(&Lane::Lead).ok_or_else(idle)?;
                self.interrupt(&Lane::Lead, Interrupt::Obsolete);
                self.tell(News::new(
                    Topic::Note,
                    "The user cut your last reply short. None of it was applied.",
                ));
                self.emit(Event::LeadTakenOver);
            }
            Steer::Pause if self.goal.mode == Mode::Stopped => {
                return Err(Refusal::new(
                    format!("{id} is stopped"),
                    format!("Go on with `leadhand resume {id}`"),
                ));
            }
            Steer::Pause => self.pause(Mode::BY_USER.into()),
            Steer::Stop => self.stop(),
            Steer::Resume(environment) => {
                let was_active = self.goal.mode == Mode::Active && !self.goal.lacks_secrets;
                self.resume(environment);
                if was_active {
                    // With nothing else to resume, it sends whatever prompts are waiting.
                    _ = self.rule(None, super::Ruling::Proceed);
                }
            }
            Steer::Rule(part, ruling) => self.rule(part, ruling)?,
            Steer::Remarks { card, remarks } => self.send_remarks(card, &remarks)?,
            Steer::Land(environment) => self.ask_landing(environment)?,
            Steer::Answer { card, answer, words } => self.answer(card, &answer, words)?,
            Steer::Dismiss(card) => self.dismiss(card)?,
        }
        Ok(())
    }

    fn say(&mut self, words: String) -> Result<(), Refusal> {
        Charter::check_text(&words)?;
        let at_work = self.goal.jobs.values().filter_map(|open| match &open.job {
            Job::Part(part, Task::Work { .. }) => Some(part.clone()),
            _ => None,
        });
        let workers: Vec<_> = at_work
            .filter(|_| !self.goal.charter.settings.auto_drive.coordinator_routing)
            .collect();
        self.emit(Event::UserSaid(words.clone()));
        if workers.is_empty() {
            self.tell(News::new(Topic::Message, format!("The user says: {words}")));
        }
        for part in workers {
            // An app takes no words in mid-turn, so the worker is stopped and goes on with them.
            self.emit_for(&part, PartEvent::Mailed(format!("The user says: {words}")));
            self.interrupt(&Lane::Part(part), Interrupt::Obsolete);
        }
        Ok(())
    }

    pub fn pause(&mut self, why: String) {
        if self.goal.mode == Mode::Active {
            self.emit(Event::ModeSet(Mode::Paused(why)));
        }
    }

    pub fn stop(&mut self) {
        if self.goal.mode != Mode::Stopped {
            self.emit(Event::ModeSet(Mode::Stopped));
        }
        // Moving a ref takes a moment, and is better finished than left unknown.
        let stoppable = |job: &Job| {
            !matches!(job, Job::Publish { .. } | Job::Advance { .. } | Job::Deliver { .. })
        };
        let running = self
            .goal
            .jobs
            .iter()
            .filter(|(_, open)| open.interrupt.is_none() && stoppable(&open.job));
        for id in running.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.emit(Event::JobInterrupted(id, Interrupt::Stop));
        }
    }

    pub fn resume(&mut self, environment: StoredEnvironment) {
        if environment != self.goal.environment {
            self.emit(Event::EnvironmentSet(environment));
        }
        // The user may have bought more, or logged in to another account.
        for agent in self.goal.usage_limits.keys().cloned().collect::<Vec<_>>() {
            self.emit(Event::UsageLimited { agent, until: None });
        }
        if self.goal.lacks_secrets {
            self.emit(Event::SecretsMissing(false));
        }
        if self.goal.mode != Mode::Active {
            self.emit(Event::ModeSet(Mode::Active));
            if self.goal.base_trouble().is_some() || !self.goal.unclaimed_failures().is_empty() {
                self.emit(Event::Remeasure);
            }
        }
    }

    /// Applies each rule until none has anything to add.
    fn advance(&mut self) {
        while !self.goal.is_completed() {
            let before = self.entries.len();
            self.wants_slot = false;
            self.expire_timers();
            self.close_spent_cards();
            self.end_countdowns();
            self.hold_risky_parts();
            self.measure();
            self.advance_queue();
            self.advance_stages();
            self.advance_parts();
            self.publish();
            self.assign_failures();
            self.wake_lead();
            self.observe();
            self.end();
            if self.entries.len() == before {
                self.notice_stall();
            }
            if self.entries.len() == before {
                self.deliver_draft();
            }
            if self.entries.len() == before {
                break;
            }
        }
        self.settle_admission();
    }

    fn expire_timers(&mut self) {
        if self.goal.mode == Mode::Stopped {
            return;
        }
        let now = self.now;
        let due = |when: Option<Timestamp>| when.is_some_and(|when| when <= now);
        let holds = self
            .goal
            .holds
            .iter()
            .filter(|(_, hold)| due(hold.until))
            .map(|(lane, _)| Event::HoldExpired(lane.clone()));
        let cards = self
            .goal
            .cards
            .iter()
            .filter(|(_, card)| due(card.next_reminder()))
            .map(|(n, _)| Event::CardRepeated(*n));
        let reset = self.goal.usage_limits.iter().filter(|(_, until)| **until <= now);
        let usage =
            reset.map(|(agent, _)| Event::UsageLimited { agent: agent.clone(), until: None });
        for event in holds.chain(cards).chain(usage).collect::<Vec<_>>() {
            self.emit(event);
        }
        if due(self.goal.lead.relaunch_at) {
            self.recall_lead();
        }
    }

    /// A goal with nothing running that waits for the user or a usage reset gives up its slot.
    fn settle_admission(&mut self) {
        let goal = &*self.goal;
        let soon = goal.mode == Mode::Active && goal.short_waits().next().is_some();
        let busy = !goal.lacks_secrets && !goal.is_completed() && (soon || !goal.jobs.is_empty());
        match goal.admission {
            Admission::Idle if self.wants_slot => {
                self.emit(Event::AdmissionSet(Admission::Queued(self.now)))
            }
            Admission::Queued(_) if !self.wants_slot => {
                self.emit(Event::AdmissionSet(Admission::Idle))
            }
            Admission::Admitted if !busy => self.emit(Event::AdmissionSet(Admission::Idle)),
            _ => {}
        }
    }

    /// Starts `job` unless something holds it back. Every job starts here.
    pub fn start(&mut self, job: Job) -> bool {
        let (goal, lane) = (&*self.goal, job.lane());
        let is_publish = lane == Lane::Branch;
        let by_card = |cause: &Cause| match cause {
            Cause::Stuck { lane: stuck } => *stuck == lane,
            Cause::Broken => !is_publish,
            Cause::Spent(budget) => *budget != Budget::Tasks && job.role().is_some(),
            _ => false,
        };
        let held = goal.lacks_secrets
            || goal.mode == Mode::Stopped && !is_publish
            || goal.mode != Mode::Active && goal.holds.contains_key(&lane)
            || goal.job_in(&lane).is_some() && lane != Lane::Helpers
            || goal.holds.get(&lane).is_some_and(|hold| hold.until.is_some())
            || goal.is_limited(&job)
            || goal.cards.values().any(|card| by_card(&card.cause));
        if held {
            return false;
        }
        if let Some((budget, about)) = job.role().and_then(|_| goal.spent_budget()) {
            self.open_card(Cause::Spent(budget), about);
            return false;
        }
        if goal.admission != Admission::Admitted && !is_publish {
            self.wants_slot = true;
            return false;
        }
        self.emit(Event::JobStarted(JobId(self.goal.jobs_started + 1), job));
        true
    }

    pub fn interrupt(&mut self, lane: &Lane, interrupt: Interrupt) {
        if let Some((id, open)) = self.goal.job_in(lane)
            && open.interrupt != Some(interrupt)
        {
            self.emit(Event::JobInterrupted(id, interrupt));
        }
    }

    /// Opens a card unless one with the same cause is open. Each question is its own cause.
    pub fn open_card(&mut self, cause: Cause, about: String) {
        if matches!(cause, Cause::Question { .. })
            || self.goal.cards.values().all(|card| card.cause != cause)
        {
            self.emit(Event::CardOpened { number: self.goal.cards_opened + 1, cause, about });
        }
    }

    /// Closes the cards whose cause has gone.
    pub fn close_cards(&mut self, gone: impl Fn(&Cause) -> bool) {
        let numbers =
            self.goal.cards.iter().filter(|(_, card)| gone(&card.cause)).map(|(number, _)| *number);
        for number in numbers.collect::<Vec<_>>() {
            self.emit(Event::CardClosed { number, answer: None });
        }
    }

    pub fn tell(&mut self, news: News) {
        self.emit(Event::Told(news));
    }

    pub fn emit_for(&mut self, part: &PartId, event: PartEvent) {
        self.emit(Event::Part(part.clone(), event));
    }

    pub fn emit(&mut self, event: Event) {
        let samples = crate::domain::metrics::of_event(self.goal, &event, self.now);
        let entry = Entry { at: self.now, line: self.goal.narrate(&event), samples, event };
        self.goal.absorb(entry.clone());
        self.entries.push(entry);
    }
}
