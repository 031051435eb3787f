//! Codex's own record of a conversation. It has what the event stream lacks: error codes, reset times,
//! the size of the context, and the spend of a turn that was cut short.

use jiff::Timestamp;
use serde_json::Value;
use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

/// The counts follow every answer of the model, so the last ones are near the end.
const SEARCHED: u64 = 1 << 20;

#[derive(Default)]
pub struct LastTurn {
    pub tokens: Value,
    /// A name, or an object with the name as its one key.
    pub error: Value,
    windows: Value,
}

impl LastTurn {
    pub fn read(codex_home: &Path, thread: &str) -> Option<Self> {
        let path = find(&codex_home.join("sessions"), &format!("-{thread}.jsonl"))?;
        let (mut file, mut end) = (File::open(path).ok()?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(SEARCHED))).ok()?;
        file.read_to_end(&mut end).ok()?;

        let mut turn = Self::default();
        for line in String::from_utf8_lossy(&end).lines().filter(|line| line.contains("event_msg"))
        {
            let Ok(event) = serde_json::from_str::<Value>(line) else { continue };
            let payload = &event["payload"];
            match payload["type"].as_str() {
                Some("task_started") => turn = Self::default(),
                Some("task_complete") => turn.error = payload["error"]["codex_error_info"].clone(),
                Some("token_count") => {
                    turn.windows = payload["rate_limits"].clone();
                    if payload["info"].is_object() {
                        turn.tokens = payload["info"].clone();
                    }
                }
                _ => {}
            }
        }
        Some(turn)
    }

    /// When the last of the windows that are used up opens again.
    pub fn resets_at(&self) -> Option<Timestamp> {
        let windows = [&self.windows["primary"], &self.windows["secondary"]].into_iter();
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
