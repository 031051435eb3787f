//! `leadhand completions` and `man`, and the reference in the docs: all made from the one definition.

use super::{Cli, Context, Exit};
use anyhow::Result;
use clap::CommandFactory;
use std::path::PathBuf;

const PREFACE: &str = "# Commands

Every command takes `--json` and `-C DIR`. A GOAL is an id or its start, and may be left out where the folder has one likely
goal. `run`, `resume GOAL`, `land` and `watch` follow a goal until it ends. Without a terminal they also return once nothing can
move without you, unless given `--wait`. With `--json` they print one event a line, and last the goal's status.

| Exit | Meaning |
|---|---|
| 0 | Done: for a followed goal, outcome `verified` or `answered` |
| 1 | A fault, or a branch that no longer matches its proof |
| 2 | Refused: usage, configuration, readiness, or not allowed in this state |
| 3 | The goal needs you: a decision, a proposal or a pause |
| 4 | The goal was stopped, and is saved |
| 5 | The goal ended `with_gaps` or `unchanged` |
| 130 | You stopped following a goal that goes on |

The rest of this page is `--help`. `UPDATE_DOCS=1 cargo test generated` writes it again.
";

pub fn completions(context: &Context, shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "leadhand", &mut script);
    context.print(String::from_utf8(script)?.trim_end()).map(|()| Exit::Done)
}

pub fn man(context: &Context, directory: PathBuf) -> Result<Exit> {
    let directory = context.directory.join(directory);
    std::fs::create_dir_all(&directory)?;
    clap_mangen::generate_to(Cli::command(), &directory)?;
    context
        .report(&directory, |directory| format!("Wrote the man pages to {}", directory.display()))
}

pub fn reference() -> String {
    let mut root = Cli::command().term_width(100).disable_help_subcommand(true);
    root.build();
    PREFACE.to_owned() + &root.get_subcommands().map(section).collect::<String>()
}

fn section(command: &clap::Command) -> String {
    if command.has_subcommands() {
        return command.get_subcommands().map(section).collect();
    }
    let is_everywhere = |line: &&str| {
        ["-C <DIR>", "--json", "-h, --help"].iter().any(|flag| line.trim_start().starts_with(flag))
    };
    let help = command.clone().render_help().to_string();
    let help = help
        .lines()
        .filter(|line| !is_everywhere(line))
        .map(str::trim_end)
        .collect::<Vec<_>>()
        .join("\n");
    let name = command.get_bin_name().unwrap_or_default().trim_start_matches("leadhand ");
    format!(
        "\n## {name}\n\n```text\n{}\n```\n",
        help.trim_end().trim_end_matches("Options:").trim_end()
    )
}
