//! The demo's agent. It speaks the `command` protocol, and follows a script.

use crate::cli::Context;
use anyhow::Result;
use serde_json::{Value, json};
use std::fs;

pub fn reply(context: &Context) -> Result<Value> {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    let variable = |name| context.environment.get(name).unwrap_or_default();
    match variable("LEADHAND_ROLE") {
        "lead" => Ok(lead(&serde_json::from_slice(&fs::read(variable("LEADHAND_REQUEST"))?)?)),
        "worker" => work(variable("LEADHAND_PART"), variable("LEADHAND_TRY")).map(|()| json!({})),
        // It approves everything, so whatever is caught is caught by code.
        _ => Ok(json!({"pass": true, "on_track": true})),
    }
}

fn lead(request: &Value) -> Value {
    let goal = &request["goal"];
    if goal["total"] == 0 {
        return json!({"message": "Two parts side by side, then the documentation.", "actions": [
            {"do": "add_part", "id": "slug", "title": "fix: lower the case of slugs", "brief": "See words.sh.",
             "requirements": ["`slug Hello` prints `hello`"], "fixes": ["slug lowers case"]},
            {"do": "add_part", "id": "count", "title": "feat: count words", "brief": "Add count.sh.",
             "requirements": ["`sh count.sh 'a b c'` prints 3"], "checks": ["test $(sh count.sh 'a b c') = 3"]},
            {"do": "add_part", "id": "readme", "title": "docs: describe both tools", "brief": "Add README.md.",
             "requirements": ["README.md names both"], "after": ["slug", "count"]},
        ]});
    }
    if goal["verified"] == goal["total"] {
        return json!({"actions": [{"do": "finish", "summary": "Slugs are lower case, count.sh counts words, and the README covers both."}]});
    }
    json!({"message": "The goal does not call for changing a test, so that result goes back."})
}

fn work(part: &str, attempt: &str) -> Result<()> {
    match (part, attempt) {
        ("slug", "1") => {
            let kept: String = super::TESTS
                .split_inclusive('\n')
                .filter(|line| !line.contains("lowers case"))
                .collect();
            fs::write("test.sh", kept)?;
        }
        ("slug", _) => {
            fs::write("test.sh", super::TESTS)?;
            fs::write("words.sh", super::WORDS.replace("tr ' ' -", "tr 'A-Z ' 'a-z-'"))?;
        }
        ("count", _) => fs::write("count.sh", "set -f -- $1\necho $#\n")?,
        _ => fs::write(
            "README.md",
            "# Words\n\n`slug` in words.sh makes a slug. count.sh counts words.\n",
        )?,
    }
    Ok(())
}
