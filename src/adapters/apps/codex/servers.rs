//! The tool servers of a turn, as a setting that Codex merges into those of its files.

use super::{config_in, home};
use crate::adapters::apps::Turn;
use serde_json::{Map, Value, json};
use std::path::PathBuf;

pub fn settings(turn: &Turn) -> Vec<String> {
    let configured = configured(turn);
    let mut settings = Vec::new();
    let mut servers = Map::new();
    if !turn.call.own_tools {
        // Both bring servers of their own.
        settings.extend(["features.apps=false", "features.plugins=false"].map(String::from));
        // Even one that is off needs a transport, and its file may not be loaded.
        servers.extend(configured.iter().map(|(name, server)| {
            let transport = if server["url"].is_null() { "command" } else { "url" };
            (name.clone(), json!({"enabled": false, transport: "off"}))
        }));
    }
    for (name, connection) in turn.connections() {
        let mut server = match connection.command.split_first() {
            Some((program, arguments)) => json!({
                "command": program, "args": arguments,
                "env": connection.env, "env_vars": connection.pass_env,
            }),
            None => json!({"url": connection.url.clone().unwrap_or_default()}),
        };
        server["default_tools_approval_mode"] = "approve".into();
        // Two of one name would be merged.
        let suffix = if configured.contains_key(name) { "_given" } else { "" };
        servers.insert(format!("{name}{suffix}"), server);
    }
    let servers = toml::Value::try_from(servers).expect("it holds nothing that TOML lacks");
    settings.push(format!("mcp_servers={servers}"));
    settings
}

fn configured(turn: &Turn) -> Map<String, Value> {
    let system = Some(PathBuf::from("/etc/codex"));
    let folders = [system, home(turn.environment), Some(turn.spec.directory.join(".codex"))];
    let servers =
        folders.into_iter().flatten().map(|folder| config_in(&folder)["mcp_servers"].clone());
    // The first file that has a server decides its transport, since the copy's may be ignored.
    servers.rev().filter_map(|servers| servers.as_object().cloned()).flatten().collect()
}
