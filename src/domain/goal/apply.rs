//! How each event changes the state. Nothing here decides anything.

use super::{
    Entry, Event, Goal, Interrupt, Mode, OpenJob,
    event::{CaughtUp, PartEvent},
};
use crate::domain::{
    card::{Budget, Card},
    evidence::Evidence,
    ids::PartId,
    job::{Job, JobId, Lane, SetbackKind, Task},
    news::Topic,
    part::{Approval, Candidate, Gate, Part, Phase, Prepared, Settlement, TRIES_IN_A_ROW},
    plan::PartSpec,
    reply::Role,
    text,
    usage::Billing,
};
use jiff::Timestamp;
use std::sync::Arc;

/// How much of the goal's story the Observer reads, and how many of its own words the Lead is reminded of.
const RECENT_LINES: usize = 40;
const RECENT_WORDS: usize = 5;

impl Goal {
    pub(super) fn absorb(&mut self, entry: Entry) {
        if let Some(line) = &entry.line {
            let part = line.part.as_ref().map(|part| format!("[{part}] ")).unwrap_or_default();
            push_recent(
                &mut self.observer.recent,
                format!("{part}{}", text::line(&line.text, 240)),
                RECENT_LINES,
            );
        }
        if !self.jobs.is_empty() {
            self.spending.time_at_work +=
                std::time::Duration::try_from(entry.at.duration_since(self.updated_at))
                    .unwrap_or_default();
        }
        self.updated_at = entry.at;
        self.apply(entry.event, entry.at);
    }

    fn apply(&mut self, event: Event, at: Timestamp) {
        match event {
            Event::Started(charter) => {
                (self.base, self.tip) = (charter.base.clone(), charter.base.clone());
                (self.health.surveyed, self.health.sound) =
                    (charter.base.clone(), charter.base.clone());
                self.checks = charter.settings.checks.clone();
                (self.manual, self.spending.metered) =
                    (charter.manual, charter.billing == Billing::Metered);
                self.started_at = at;
                self.charter = charter.into();
            }
            Event::EnvironmentSet(environment) => {
                (self.environment, self.health.epoch) = (environment, self.health.epoch + 1)
            }
            Event::SecretsMissing(missing) => self.lacks_secrets = missing,
            Event::ModeSet(mode) => {
                if self.mode == Mode::Stopped {
                    self.forget_merges();
                }
                if mode == Mode::Active {
                    self.holds.clear();

                    self.lead.resting = false;
                    self.note_progress();
                }
                self.mode = mode;
            }
            Event::AdmissionSet(admission) => {
                (self.admission, self.progressed_at) = (admission, at)
            }

            Event::JobStarted(id, job) => self.open_job(id, job),
            Event::JobInterrupted(id, interrupt) => {
                self.jobs.get_mut(&id).expect("an open job").interrupt = Some(interrupt)
            }
            Event::JobEnded { id, spent, setback, .. } => {
                let OpenJob { job, interrupt } = self.jobs.remove(&id).expect("an open job");
                self.spending.usage += spent;
                if setback == Some(SetbackKind::LowDisk) && job.role().is_some() {
                    // No agent was called.
                    self.spending.agent_steps -= 1;
                }
                if setback.is_none() {
                    self.holds.remove(&job.lane());
                }
                let is_turn = matches!(job, Job::Lead { .. } | Job::Part(_, Task::Work { .. }));
                self.observer.turns_unseen +=
                    u32::from(is_turn && interrupt != Some(Interrupt::Stop));
            }
            Event::SetBack { lane, why, until, .. } => {
                let hold = self.holds.entry(lane).or_default();
                (hold.setbacks, hold.until, hold.why) = (hold.setbacks + 1, until, why);
            }
            Event::HoldExpired(lane) => self.holds.entry(lane).or_default().until = None,
            Event::HoldLifted(lane) => drop(self.holds.remove(&lane)),
            Event::UsageLimited { agent, until: Some(until) } => {
                _ = self.usage_limits.insert(agent, until)
            }
            Event::UsageLimited { agent, until: None } => _ = self.usage_limits.remove(&agent),
            Event::Recast { from, to } => {
                let charter = Arc::make_mut(&mut self.charter);
                let names = charter.cast.values_mut().chain(charter.settings.roles.values_mut());
                names.filter(|name| **name == from).for_each(|name| name.clone_from(&to));
                // That model was chosen for the other app.
                charter.settings.auto_drive_use_chat_model |= charter.cast[&Role::Lead] == to;
                self.forget_conversations();
            }
            Event::MeteringBegan => {
                self.spending.metered = true;
                // The default cap is for what is billed. The user's own counts from the start.
                if self.charter.settings.limits.max_cost.is_none() {
                    self.grant(Budget::Money);
                }
            }
            Event::Granted(budget) => self.grant(budget),
            Event::TermsSet(terms) => {
                self.manual |= terms.disabled_in > self.charter.terms.version;
                if terms.worker != self.charter.terms.worker {
                    self.plan.values_mut().for_each(|part| part.conversation = None);
                }
                Arc::make_mut(&mut self.charter).terms = terms;
            }
            Event::WatchedSet(watched) => self.watched = watched,
            Event::RulesChanged(rules) => self.apply_changed_rules(*rules),
            Event::RulesAdmitted(true) => self.admit_rules(),
            Event::RulesAdmitted(false) => self.declined_rules = self.changed_rules.take(),
            Event::Delivered { commit, draft, pushed } => {
                self.delivery.attempted = Some((commit, draft));
                self.delivery.pushed = pushed.or(self.delivery.pushed.take());
            }
            Event::Noted(_) => {}

            Event::Told(news) => {
                if news.wakes() {
                    self.lead.resting = false;
                    self.lead.relaunch_at = None;
                    self.ending.summary = None;
                }
                self.lead.news.push(news);
            }
            Event::UserSaid(words) => {
                self.lead.user_words.push(words);
                self.note_progress();
            }
            Event::LeadKept { conversation, draft } => {
                let continued = conversation.as_ref().map(|new| &new.id)
                    == self.lead.conversation.as_ref().map(|old| &old.id);
                self.lead.turns_in_conversation =
                    if continued { self.lead.turns_in_conversation + 1 } else { 1 };
                (self.lead.conversation, self.lead.draft) = (conversation, draft);
            }
            Event::LeadReplied { heard, message, acted } => {
                let warned = self
                    .lead
                    .news
                    .drain(..heard)
                    .filter(|news| news.kind == Topic::Warning)
                    .count() as u32;
                // A reason for sending back an earlier reply is spent, even if it arrived after this turn began.
                self.lead.news.retain(|news| news.kind != Topic::ReplyRejected);
                self.observer.unheeded = if acted { 0 } else { self.observer.unheeded + warned };
                (self.lead.rejections, self.lead.draft, self.lead.last_trouble) = (0, None, None);
                if !message.is_empty() {
                    push_recent(
                        &mut self.lead.own_words,
                        text::head(&message, 600).into_owned(),
                        RECENT_WORDS,
                    );
                }
            }
            Event::LeadRejected(_) => {
                self.lead.news.retain(|news| news.kind != Topic::ReplyRejected);
                self.lead.rejections += 1;
            }
            Event::LeadStopped(why) => {
                (self.lead.resting, self.lead.last_trouble) = (true, Some(why))
            }
            Event::LeadTakenOver => (self.lead.resting, self.lead.taken_over) = (true, true),
            Event::LeadRelaunchSet(when) => {
                (self.lead.restarts, self.lead.relaunch_at) = (self.lead.restarts + 1, Some(when))
            }
            Event::LeadFinished(summary) => self.ending.summary = Some(summary),
            Event::Observed(observation) => {
                if observation.on_track {
                    self.observer.unheeded = 0;
                }
                self.observer.advice = observation.advice;
            }

            Event::PartAdded { spec, merges, rule } => {
                if merges.is_none() {
                    self.ending.summary = None;
                }
                // The user has asked for the merge already.
                let approval = if merges.is_some() { Approval::User } else { Approval::Proposed };
                self.plan.insert(
                    spec.id.clone(),
                    Part { spec, merges, rule, approval, ..Part::default() },
                );
                self.note_progress();
            }
            Event::PartAmended(spec) => self.amend(spec),
            Event::Part(id, event) => self.apply_to_part(&id, event),
            Event::StageEnded(_) => self.stages.unreported = false,
            Event::StageOpened(stage) => self.stages.open = Some(stage),

            Event::Measured(evidence) => {
                if self.tip == self.base {
                    self.health.failed_at_start = evidence
                        .checks
                        .iter()
                        .flat_map(|check| check.failures())
                        .cloned()
                        .collect();
                }
                self.health.measured = true;
                self.record_standing(evidence);
            }
            Event::Surveyed { on, evidence, sound } => {
                if sound {
                    self.health.sound = on.clone();
                }
                self.health.surveyed = on;
                self.record_standing(evidence);
            }
            Event::Remeasure => {
                (self.health.measured, self.health.epoch) = (false, self.health.epoch + 1)
            }
            Event::FailuresTold(names) => self.health.told.extend(names),
            Event::FailuresOwed(names) => self.health.owed.extend(names),
            Event::FailuresAccepted(names) => self.health.known.extend(names),
            Event::CatchUpAsked => self.health.catching_up = true,
            Event::CaughtUp(moved) => {
                self.health.catching_up = false;
                if let Some(CaughtUp { base, tip, evidence }) = moved {
                    (self.health.surveyed, self.health.sound) = (tip.clone(), tip.clone());
                    (self.base, self.tip) = (base, tip);
                    self.record_standing(evidence);
                }
            }
            Event::Published { commit, branch_left } => {
                (self.published, self.branch_left) = (Some(commit), branch_left)
            }

            Event::CardOpened { number, cause, about } => {
                self.cards_opened = number;
                self.cards.insert(
                    number,
                    Card { cause, about, opened_at: at, shown_at: at, reminders: 0 },
                );
            }
            Event::CardRepeated(number) => {
                let card = self.cards.get_mut(&number).expect("an open card");
                (card.reminders, card.shown_at) = (card.reminders + 1, at);
            }
            Event::CardClosed { number, answer } => {
                self.cards.remove(&number);
                if answer.is_some() {
                    self.observer.unheeded = 0;
                    self.note_progress();
                }
            }

            Event::CrossChecked(review) => {
                self.ending.failed_cross_checks += u32::from(!review.verdict.pass);
                self.ending.cross_check = Some(review);
            }
            Event::CrossCheckGranted => {
                self.ending.failed_cross_checks = self.ending.failed_cross_checks.saturating_sub(1);
            }
            Event::Sealed { commit, checkout_changes } => {
                (self.ending.sealed, self.ending.checkout_changes) =
                    (Some(commit), checkout_changes)
            }
            Event::LandingAsked => {
                (self.ending.wants_landing, self.ending.lost_races) = (true, 0);
                (self.ending.outcome, self.ending.not_landed) = (None, None);
            }
            Event::AdvanceSet { from, to, .. } => self.ending.advance = Some((from, to)),
            Event::TargetMoved => {
                (self.ending.advance, self.ending.lost_races) = (None, self.ending.lost_races + 1)
            }
            Event::Landed(commit) => {
                (self.ending.landed, self.ending.advance, self.ending.wants_landing) =
                    (Some(commit), None, false);
            }
            Event::NotLanded(why) => {
                (self.ending.not_landed, self.ending.advance, self.ending.wants_landing) =
                    (Some(why), None, false);
            }
            Event::Completed(outcome) => self.ending.outcome = Some(outcome),
        }
    }

    fn open_job(&mut self, id: JobId, job: Job) {
        self.jobs_started = id.0;
        self.spending.agent_steps += u32::from(job.role().is_some());
        match &job {
            Job::Lead { .. } => (self.lead.relaunch_at, self.lead.taken_over) = (None, false),
            Job::Observe { .. } => self.observer.turns_unseen = 0,
            Job::Part(part, task) => {
                let part = &mut self.plan[part];
                part.started |= *task != Task::Clear;
                part.started_at = part.started_at.or(Some(self.updated_at));
                if let Task::Work { .. } = task {
                    (part.lead_says_done, part.prepared) = (false, Prepared::No);
                }
            }
            _ => {}
        }
        self.jobs.insert(id, OpenJob { job, interrupt: None });
    }

    fn amend(&mut self, spec: PartSpec) {
        let part = &mut self.plan[&spec.id];
        if part.started {
            part.replaced_checks.extend(
                part.spec.checks.iter().filter(|check| !spec.checks.contains(check)).cloned(),
            );
        }
        if spec.asks_more_of_review_than(&part.spec) {
            part.candidate.review = None;
        }
        if spec.workflow != part.spec.workflow {
            part.position = 0;
        }
        part.spec = spec;
    }

    fn apply_to_part(&mut self, id: &PartId, event: PartEvent) {
        let review_attempts = self.charter.settings.auto_drive.auto_resolve_review_attempts;
        if matches!(event, PartEvent::Offered(_) | PartEvent::Failed(_) | PartEvent::Settled(_)) {
            self.note_progress();
        }
        if matches!(event, PartEvent::Dequeued | PartEvent::Failed(_) | PartEvent::Settled(_)) {
            self.queue.retain(|queued| queued != id);
        }
        let repair_position = self.repair_position(&self.plan[id]);
        if event == PartEvent::ApprovalSet(Approval::User) {
            let holds = self.holds_on(&self.plan[id]);
            self.plan[id].approved_holds.extend(holds.into_iter().map(|(rule, _)| rule));
        }
        let part = &mut self.plan[id];
        match event {
            PartEvent::ApprovalSet(approval) => {
                self.spending.tasks += u32::from(approval == Approval::Automatic);
                part.approval = approval;
            }
            PartEvent::PreparedSet(prepared) => part.prepared = prepared,
            PartEvent::Revised { reopens } => {
                (part.approval, part.prepared) = (Approval::Proposed, Prepared::No);
                part.approved_holds.clear();
                if reopens {
                    (part.phase, part.position, part.candidate) =
                        (Phase::Open, repair_position, Candidate::default());
                }
            }
            PartEvent::Stepped(reports) => {
                // The countdown is for the first prompt of a try.
                (part.position, part.prepared) = (part.position + 1, Prepared::Sendable);
                reports
                    .into_iter()
                    .for_each(|report| push_recent(&mut part.reports, report, RECENT_WORDS));
            }
            PartEvent::PathGranted(path) => {
                part.granted.push(path);
                self.health.epoch += 1;
            }
            PartEvent::DesignAccepted => part.candidate.design_accepted = true,
            PartEvent::Kept { saved, conversation } => {
                if saved.is_some() {
                    // What the gates said was about other files.
                    part.candidate = Candidate::default();
                    part.saved = saved;
                }
                part.conversation = conversation.or(part.conversation.take());
            }
            PartEvent::Mailed(words) => part.mail.push(words),
            PartEvent::MailRead(count) => drop(part.mail.drain(..count)),
            PartEvent::Claimed(saved) => {
                (part.saved, part.lead_says_done, part.phase) = (saved, true, Phase::Open);
                part.candidate = Candidate::default();
            }
            PartEvent::Blocked(_) => (part.blocks, part.phase) = (part.blocks + 1, Phase::Blocked),
            PartEvent::Referred => (part.candidate.referred, part.phase) = (true, Phase::Referred),
            PartEvent::Released => {
                part.phase =
                    if part.phase == Phase::Blocked { Phase::Open } else { Phase::Verifying }
            }
            PartEvent::Diagnosed(diagnosis) => {
                part.diagnosed = true;
                part.mail.extend(
                    diagnosis
                        .map(|text| format!("A helper looked into the repeated failure:\n{text}")),
                );
            }
            PartEvent::Offered(offer) => {
                part.candidate = Candidate { offer: Some(offer), ..Candidate::default() };
                part.earlier_trees
                    .extend(part.saved.as_ref().map(|saved| saved.revision.tree.clone()));
                part.phase = Phase::Verifying;
            }
            PartEvent::Checked(checked) => part.candidate.checked = Some(checked),
            PartEvent::Tried(review) => part.candidate.trial = Some(review),
            PartEvent::Reviewed(review) => part.candidate.review = Some(review),
            PartEvent::Failed(failure) => {
                (part.position, part.prepared) = (repair_position, Prepared::No);
                if !failure.against.is_empty() {
                    let streak = |requirement| {
                        (requirement, part.streaks.get(&requirement).unwrap_or(&0) + 1)
                    };
                    part.streaks = failure.against.iter().copied().map(streak).collect();
                }
                part.failed_reviews +=
                    u32::from(matches!(failure.gate, Gate::Review | Gate::Tester));
                part.earlier_review = part.candidate.review.clone().or(part.earlier_review.take());
                part.failures.push(failure);
                (part.phase, part.diagnosed, part.lead_says_done) = (Phase::Open, false, false);
            }
            PartEvent::Queued => {
                part.phase = Phase::Queued;
                self.queue.push(id.clone());
            }
            PartEvent::Placed(placed) => part.candidate.placed = Some(placed),
            PartEvent::Dequeued => part.phase = Phase::Verifying,
            PartEvent::TryGranted => {
                part.streaks
                    .values_mut()
                    .for_each(|streak| *streak = (*streak).min(TRIES_IN_A_ROW - 1));
                part.failed_reviews = part.failed_reviews.min(review_attempts.saturating_sub(1));
                part.diagnosed = true;
            }
            PartEvent::Carried(stage) => {
                (part.spec.stage, part.failed_reviews) = (Some(stage), 0);
                part.streaks.clear();
                self.stages.unreported = true;
            }
            PartEvent::GapAccepted { gap, resumes } => {
                (part.gap, part.failed_reviews) = (Some(gap), 0);
                part.streaks.clear();
                if resumes {
                    part.phase = Phase::Verifying;
                }
            }
            PartEvent::Settled(settlement) => self.settle(id, settlement),
        }
    }

    fn settle(&mut self, id: &PartId, settlement: Settlement) {
        self.holds.remove(&Lane::Part(id.clone()));
        let part = &mut self.plan[id];
        let accepted = matches!(settlement, Settlement::Accepted(_));
        (part.phase, part.conversation, part.lead_says_done) =
            (Phase::Settled(settlement), None, false);
        self.stages.unreported |= part.merges.is_none() || self.ending.summary.is_none();
        let (Some(commit), Some(evidence), true) =
            (part.commit().cloned(), part.evidence().cloned(), accepted)
        else {
            return;
        };
        self.checks
            .extend(part.candidate.offer.iter().flat_map(|offer| &offer.found_checks).cloned());
        let mut seen = std::collections::HashSet::new();
        self.checks.retain(|check| seen.insert(check.run.clone()));
        match part.merges.clone() {
            Some(target) => {
                (self.base, self.health.surveyed, self.health.sound) =
                    (target, commit.clone(), commit.clone())
            }
            None => self.ending.cross_check = None,
        }
        self.tip = commit;
        self.record_standing(evidence);
    }

    /// No ref holds what was merged in memory, so git may have collected it while the goal lay stopped.
    fn forget_merges(&mut self) {
        let at_gates = |part: &&mut Part| {
            matches!(part.phase, Phase::Verifying | Phase::Referred | Phase::Queued)
        };
        let idle = self.jobs.is_empty();
        for part in self.plan.values_mut().filter(at_gates).filter(|_| idle) {
            part.candidate.placed = None;
            part.candidate.checked.take_if(|checked| {
                part.saved.as_ref().is_some_and(|saved| saved.on != checked.onto)
            });
        }
    }

    fn record_standing(&mut self, evidence: Evidence) {
        for check in evidence.checks {
            self.health.flaky.extend(check.flaky.iter().cloned());
            self.health.standing.insert(check.command.clone(), check);
        }
    }

    fn note_progress(&mut self) {
        (self.lead.restarts, self.lead.rejections, self.progressed_at) = (0, 0, self.updated_at);
    }
}

fn push_recent(recent: &mut Vec<String>, newest: String, most: usize) {
    recent.push(newest);
    recent.drain(..recent.len().saturating_sub(most));
}
