//! The tool servers of a turn, in the terms that several apps share.

use super::Turn;
use crate::domain::settings::Connection;
use serde_json::{Value, json};
use std::{fs, io, path::PathBuf};

/// An app takes an empty list of allowed servers to allow all.
const NO_SERVER: &str = "leadhand-allows-none";

impl Turn<'_> {
    pub(super) fn connections(&self) -> impl Iterator<Item = (&String, &Connection)> {
        self.call.connections.iter().filter(|(_, connection)| connection.enabled)
    }

    /// A file of `mcpServers`, for an app whose servers inherit its environment and so their secrets.
    pub(super) fn servers_file(&self, remote: fn(&str) -> Value) -> io::Result<PathBuf> {
        let servers = self.connections().map(|(name, connection)| {
            let server = match connection.command.split_first() {
                Some((program, arguments)) => {
                    json!({"command": program, "args": arguments, "env": connection.env})
                }
                None => remote(connection.url.as_deref().unwrap_or_default()),
            };
            (name, server)
        });
        let file = self.folder.join("servers.json");
        fs::write(&file, json!({"mcpServers": servers.collect::<Value>()}).to_string())?;
        Ok(file)
    }

    /// The option by which Gemini CLI and its fork, Qwen Code, start no other server.
    pub(super) fn allowed_servers_option(&self) -> Option<String> {
        let names = self.connections().map(|(name, _)| name.as_str());
        let names: Vec<_> = names.chain([NO_SERVER]).collect();
        (!self.call.own_tools).then(|| format!("--allowed-mcp-server-names={}", names.join(",")))
    }
}
