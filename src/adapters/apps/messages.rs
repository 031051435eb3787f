//! The `assistant` and `user` events that Claude Code prints, and Qwen Code after it.

use super::{Event, items, text};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Messages {
    pub last_words: String,
    /// Whether each tool call that has no result yet is a command.
    running: BTreeMap<String, bool>,
}

impl Messages {
    pub fn hear_model(&mut self, event: &Value) -> Vec<Event> {
        let mut events = Vec::new();
        for block in items(&event["message"]["content"]) {
            if block["type"] == "text" {
                events.push(Event::Said(text(&block["text"]).to_owned()));
                if is_own(event) {
                    text(&block["text"]).clone_into(&mut self.last_words);
                }
            } else if block["type"] == "tool_use" {
                events.push(Event::Did(action(&block["name"], &block["input"])));
                let is_command = matches!(text(&block["name"]), "Bash" | "run_shell_command");
                self.running.insert(text(&block["id"]).to_owned(), is_command);
            }
        }
        events
    }

    pub fn hear_tools(&mut self, event: &Value) -> Vec<Event> {
        let results = items(&event["message"]["content"]).filter(|block| {
            self.running.remove(text(&block["tool_use_id"])) == Some(true)
                || block["is_error"] == true
        });
        results.map(|block| Event::Saw(text(&block["content"]).to_owned())).collect()
    }

    pub fn runs_command(&self) -> bool {
        self.running.values().any(|is_command| *is_command)
    }

    pub fn runs_tool(&self) -> bool {
        !self.running.is_empty()
    }
}

/// A subagent's context, errors and words are its own.
pub fn is_own(event: &Value) -> bool {
    event["parent_tool_use_id"].is_null()
}

pub fn denials(result: &Value) -> Vec<String> {
    let denials = items(&result["permission_denials"]);
    denials.map(|one| action(&one["tool_name"], &one["tool_input"])).collect()
}

/// Such as `Bash cargo test`.
fn action(tool: &Value, input: &Value) -> String {
    let subjects = ["command", "file_path", "pattern", "url", "query", "description"];
    let subject = subjects.iter().find_map(|name| input[name].as_str());
    format!("{} {}", text(tool), subject.map_or_else(|| input.to_string(), str::to_owned))
}
