//! An account at its usage limit is held for every goal, and after the reset one step goes first.

use crate::domain::goal::reset_time;
use jiff::Timestamp;
use std::collections::{BTreeMap, HashMap};
use tokio_util::sync::{CancellationToken, DropGuard};

#[derive(Default)]
pub struct Accounts {
    /// Each held account, and its reset. It stays here until a step has got through.
    pub held: BTreeMap<String, Timestamp>,
    probes: HashMap<String, CancellationToken>,
}

pub enum Entry {
    Open,
    Held(Timestamp),
    /// The caller goes first, and drops this once it has reported how that went.
    Probe(DropGuard),
    /// Another step has gone first, and this tells when it has ended.
    Behind(CancellationToken),
}

impl Accounts {
    pub fn enter(&mut self, account: &str, now: Timestamp) -> Entry {
        match (self.held.get(account), self.probes.get(account)) {
            (None, _) => Entry::Open,
            (Some(until), _) if *until > now => Entry::Held(*until),
            (_, Some(probe)) if !probe.is_cancelled() => Entry::Behind(probe.clone()),
            _ => {
                let probe = CancellationToken::new();
                self.probes.insert(account.to_owned(), probe.clone());
                Entry::Probe(probe.drop_guard())
            }
        }
    }

    pub fn hold(&mut self, account: &str, resets_at: Option<Timestamp>, now: Timestamp) {
        self.held.insert(account.to_owned(), reset_time(resets_at, now));
    }

    /// A step that began before the limit says nothing about it. Returns whether a hold has ended.
    pub fn got_through(&mut self, account: &str, now: Timestamp) -> bool {
        let is_over = self.held.get(account).is_some_and(|until| *until <= now);
        if is_over {
            self.held.remove(account);
            self.probes.remove(account);
        }
        is_over
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_the_reset_one_step_goes_first() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut accounts = Accounts::default();
        accounts.hold("app", Some(at(100)), at(0));
        assert!(matches!(
            (accounts.enter("app", at(99)), accounts.enter("other", at(99))),
            (Entry::Held(_), Entry::Open)
        ));
        assert!(!accounts.got_through("app", at(99)));

        let first = accounts.enter("app", at(100));
        assert!(matches!(
            (&first, accounts.enter("app", at(100))),
            (Entry::Probe(_), Entry::Behind(_))
        ));
        drop(first);
        assert!(matches!(accounts.enter("app", at(101)), Entry::Probe(_)));
        assert!(
            accounts.got_through("app", at(102))
                && matches!(accounts.enter("app", at(102)), Entry::Open)
        );
    }
}
