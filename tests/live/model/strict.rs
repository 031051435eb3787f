//! OpenAI's rules for a strict schema, which Codex passes on unchecked.

use super::items;
use serde_json::{Value, json};

/// The provider knows a few more, such as `$ref`. Whatever passes here passes there.
const KEYWORDS: &[&str] = &[
    "type",
    "description",
    "enum",
    "anyOf",
    "items",
    "properties",
    "required",
    "additionalProperties",
];
const DEEPEST: usize = 10;

/// Names the first rule that `schema` breaks.
pub fn check(schema: &Value) -> Result<(), String> {
    if schema["type"] != "object" || schema.get("anyOf").is_some() {
        return Err("the root must be an object".to_owned());
    }
    check_at(schema, 1)
}

fn check_at(schema: &Value, depth: usize) -> Result<(), String> {
    let rule =
        |holds: bool, rule: &str| holds.then_some(()).ok_or_else(|| format!("{rule}: {schema}"));
    let mut keywords = schema.as_object().into_iter().flat_map(|keywords| keywords.keys());
    rule(
        keywords.all(|keyword| KEYWORDS.contains(&keyword.as_str())),
        "a keyword is not permitted",
    )?;
    rule(depth <= DEEPEST, "nested too deeply")?;
    if let Some(choices) = schema["anyOf"].as_array() {
        return choices.iter().try_for_each(|choice| check_at(choice, depth));
    }
    rule(schema.get("type").is_some(), "a schema must have a type")?;
    if allows(schema, "array") {
        check_at(&schema["items"], depth + 1)?;
    }
    if allows(schema, "object") {
        rule(schema["additionalProperties"] == false, "additionalProperties must be false")?;
        let properties =
            schema["properties"].as_object().ok_or("an object must list its properties")?;
        let required: Vec<_> = items(&schema["required"]).collect();
        rule(required.len() == properties.len(), "exactly the properties must be required")?;
        for (name, property) in properties {
            rule(required.contains(&&json!(name)), "every property must be required")?;
            check_at(property, depth + 1)?;
        }
    }
    Ok(())
}

/// `value` as a model bound by `schema` would write it. `None` if it could not.
pub fn fit(value: &Value, schema: &Value) -> Option<Value> {
    if let Some(choices) = schema["anyOf"].as_array() {
        return choices.iter().find_map(|choice| fit(value, choice));
    }
    let has_type = match value {
        Value::Null => allows(schema, "null"),
        Value::Bool(_) => allows(schema, "boolean"),
        Value::Number(number) => {
            allows(schema, "number") || (number.is_i64() && allows(schema, "integer"))
        }
        Value::String(_) => allows(schema, "string"),
        Value::Array(_) => allows(schema, "array"),
        Value::Object(_) => allows(schema, "object"),
    };
    if !has_type || schema["enum"].as_array().is_some_and(|values| !values.contains(value)) {
        return None;
    }
    match value {
        Value::Array(list) => list.iter().map(|item| fit(item, &schema["items"])).collect(),
        Value::Object(fields) => {
            let properties = schema["properties"].as_object()?;
            fields.keys().all(|name| properties.contains_key(name)).then_some(())?;
            properties
                .iter()
                .map(|(name, property)| Some((name, fit(&value[name], property)?)))
                .collect()
        }
        plain => Some(plain.clone()),
    }
}

fn allows(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || items(&schema["type"]).any(|one| one == kind)
}
