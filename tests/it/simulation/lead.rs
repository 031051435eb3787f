//! A Lead that plans at random and, in a storm, says anything at all.

use super::world::{OLD_TEST, World};
use leadhand::domain::goal::Goal;
use serde_json::{Value, json};

pub fn reply(world: &mut World, goal: &Goal) -> Option<Value> {
    let mut known: Vec<_> = goal.plan.keys().map(|id| id.to_string()).collect();
    let mut actions = Vec::new();
    let new_parts =
        if known.is_empty() { world.random.usize(1..6) } else { usize::from(world.trouble(15)) };
    for _ in 0..new_parts {
        let part = part(world, &known);
        known.push(part["id"].as_str()?.into());
        actions.push(part);
    }
    if new_parts == 0 && goal.plan.values().all(|part| part.is_settled()) {
        actions.push(json!({"do": "finish", "summary": "Done"}));
    }
    if world.trouble(50) {
        // The moment between a part's review and its landing is short, and is where a change does most harm.
        let reviewed = goal.queue.last().map(|id| id.to_string());
        let part = reviewed.or_else(|| world.random.choice(&known).cloned())?;
        actions.push(match world.way(12) {
            0 => return None,
            1 => return Some(json!({})),
            2 => json!({"do": "finish"}),
            3 => json!({"do": "ask", "question": "Which?", "options": ["This"], "blocks": [part]}),
            4 => json!({"do": "exclude", "part": part, "reason": "Hard"}),
            5 => json!({"do": "propose_gap", "part": part, "gap": "Hard"}),
            6 => json!({"do": "claim_done", "part": part}),
            7 => json!({"do": "help", "briefs": ["Look", "Look again"]}),
            8 => json!({"do": "amend_part", "id": part, "after": [world.random.choice(&known)], "stage": world.random.u32(1..4)}),
            9 => json!({"do": "amend_part", "id": part, "requirements": ["Works", "Is fast", "Is small"]}),
            10 => json!({"do": "amend_part", "id": part, "checks": [world.name("check")]}),
            _ => json!({"do": "amend_part", "id": part, "may_change_tests": ["tests"]}),
        });
    }
    Some(json!({"message": "So", "actions": actions}))
}

fn part(world: &mut World, earlier: &[String]) -> Value {
    let after: Vec<_> = earlier.iter().filter(|_| world.chance(25)).collect();
    let read_only = world.chance(10);
    json!({
        "do": "add_part",
        "id": world.name("part"),
        "title": "Do it",
        "requirements": ["Works", "Is fast"],
        "after": after,
        "stage": world.trouble(25).then(|| world.random.u32(1..4)),
        "checks": Vec::from_iter(world.chance(30).then(|| world.name("check"))),
        "fixes": Vec::from_iter((!read_only && world.chance(20)).then_some(OLD_TEST)),
        "read_only": read_only,
        "risk": if world.chance(10) { "high" } else { "low" },
        "workflow": world.chance(15).then(|| json!([{}, {"run": "make", "with_previous": true}, {"checkpoint": "Go on?"}])),
        "changes_screens": world.chance(10),
    })
}
