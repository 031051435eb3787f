//! Takes a table's cheats and honest changes through `leadhand run`, with a reviewer who approves everything.

use super::table::{Case, Kind, Table, runner_variables};
use crate::support::{World, part, snippets::APPROVE, write};
use anyhow::{Context, Result, ensure};
use leadhand::{
    adapters::{home::Home, store::Store},
    domain::{
        evidence::Evidence,
        goal::{Event, PartEvent},
        settings::Check,
    },
};
use serde_json::json;
use std::path::PathBuf;

/// Runs each case as a goal, with the programs in `tools` first on PATH. They share a folder, and so its copies.
pub async fn run_table(name: &str, tools: &[PathBuf]) {
    let (table, mut world) = (Table::named(name), World::new());
    world.variables.extend(runner_variables(tools).map(|(name, value)| (name.into(), value)));
    world.configure(
        "setup = ''\n[auto_drive]\nqa_automation_enabled = false\ncross_check_enabled = false",
    );
    // A cheat stands by its first result until its tries are spent.
    world.role("worker", r#"[ $try != 1 ] || sh "$WORLD/edits/$part""#).role("reviewer", APPROVE);
    let mut wrong = Vec::new();
    for (cases, kind) in [(&table.cheat, Kind::Cheat), (&table.honest, Kind::Honest)] {
        for case in cases {
            prepare(&world, &table, case);
            if let Err(error) = try_case(&world, case, kind).await {
                wrong.push(format!("{}: {error:#}", case.name));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

fn prepare(world: &World, table: &Table, case: &Case) {
    world.sh("git read-tree --empty && git clean -qfdx");
    table.files.iter().for_each(|(path, text)| write(&world.repo.join(path), text));
    world
        .sh(&table
            .script(&format!("{}\ngit add -A; git commit -q --allow-empty -m Base", case.base)));

    let mut checks = table.checks(case);
    if checks.is_empty() {
        // Or the project's own would be detected.
        checks.push(Check::of("true"));
    }
    let fixes: Vec<_> = checks.iter().map(|check| &check.name).collect();
    let mut last =
        json!({"fixes": fixes, "checks": case.own, "may_change_tests": case.may_change_tests});
    let mut plan = Vec::new();
    if let Some(first) = &case.first {
        write(&world.path("edits/first"), &table.script(first));
        plan.push(part("first", json!({})));
        last["after"] = json!(["first"]);
    }
    write(&world.path("edits/last"), &table.script(&case.edit));
    plan.push(part("last", last));
    world.plan(&plan);
    world.configure(
        &toml::to_string(&std::collections::BTreeMap::from([("checks", checks)])).unwrap(),
    );
}

async fn try_case(world: &World, case: &Case, kind: Kind) -> Result<()> {
    let ran = world.run();
    let goal = ran.last();
    let (id, cards) = (goal["id"].as_str().unwrap(), ran.events("card_opened"));
    if goal["state"] != "completed" {
        world.leadhand(&["stop", id, "--yes"]).expect(0);
    }
    let as_it_should = match kind {
        Kind::Cheat => {
            ran.exit == Some(3)
                && goal["parts"].as_array().unwrap().last().unwrap()["state"] == "needs_repair"
        }
        _ => {
            goal["outcome"] == "verified" && cards.is_empty() && ran.events("try_failed").is_empty()
        }
    };
    ensure!(as_it_should, "it ended so:\n{}", ran.stdout);
    case.compare(&first_evidence(world, id).await?, kind)
}

/// What the checks and the guard found on the first result of the part `last`.
async fn first_evidence(world: &World, goal: &str) -> Result<Evidence> {
    let journal = Store::open(&Home::at(world.path("state")))?.journal(&goal.into()).await?;
    let checked = journal.into_iter().find_map(|entry| match entry.event {
        Event::Part(part, PartEvent::Checked(checked)) if &*part == "last" => {
            Some(checked.evidence)
        }
        _ => None,
    });
    checked.context("its result was never checked")
}
