//! Codex's own record of a conversation. It has what the event stream lacks: error codes, usage
//! windows, the size of the context, and the spend of a turn that was cut short.

use super::account;
use crate::domain::{step::FollowUp, usage::Windows};
use jiff::Timestamp;
use serde_json::Value;
use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::{Path, PathBuf},
};

pub struct Rollout {
    sessions: PathBuf,
    /// Where the coming turn starts.
    offset: u64,
}

#[derive(Default)]
pub struct LastTurn {
    pub tokens: Value,
    /// A name, or an object with the name as its one key.
    pub error: Value,
    /// As each answer of the model gave them.
    pub windows: Vec<Windows>,
    limits: Value,
}

impl Rollout {
    pub fn before(codex_home: &Path, follow_up: Option<&FollowUp>) -> Self {
        let mut rollout = Self { sessions: codex_home.join("sessions"), offset: 0 };
        let earlier = follow_up.and_then(|earlier| rollout.open(&earlier.conversation.id));
        rollout.offset = earlier.and_then(|file| file.metadata().ok()).map_or(0, |file| file.len());
        rollout
    }

    pub fn last_turn(&self, thread: &str) -> Option<LastTurn> {
        let mut file = self.open(thread)?;
        file.seek(SeekFrom::Start(self.offset)).ok()?;
        let lines = BufReader::new(file).lines().map_while(Result::ok);

        let mut turn = LastTurn::default();
        for line in lines.filter(|line| line.contains("event_msg")) {
            let Ok(event) = serde_json::from_str::<Value>(&line) else { continue };
            let payload = &event["payload"];
            match payload["type"].as_str() {
                Some("task_complete") => turn.error = payload["error"]["codex_error_info"].clone(),
                Some("token_count") => {
                    turn.limits = payload["rate_limits"].clone();
                    turn.windows.push(account::windows_in_rollout(&turn.limits));
                    if payload["info"].is_object() {
                        turn.tokens = payload["info"].clone();
                    }
                }
                _ => {}
            }
        }
        Some(turn)
    }

    fn open(&self, thread: &str) -> Option<File> {
        File::open(find(&self.sessions, &format!("-{thread}.jsonl"))?).ok()
    }
}

impl LastTurn {
    /// When the last of the windows that are used up opens again.
    pub fn resets_at(&self) -> Option<Timestamp> {
        let windows = [&self.limits["primary"], &self.limits["secondary"]].into_iter();
        let used_up = windows.filter(|window| window["used_percent"].as_f64() >= Some(100.0));
        Timestamp::from_second(used_up.filter_map(|window| window["resets_at"].as_i64()).max()?)
            .ok()
    }
}

/// Folders are named by year, month and day, and the newest is the likeliest.
fn find(folder: &Path, ending: &str) -> Option<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).ok()?.flatten().collect();
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    entries.iter().rev().find_map(|entry| match entry.file_type().ok()?.is_dir() {
        true => find(&entry.path(), ending),
        false => entry.file_name().to_str()?.ends_with(ending).then(|| entry.path()),
    })
}
