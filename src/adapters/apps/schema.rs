//! An ordinary JSON Schema, as the providers will have it.

use serde_json::{Map, Value, json};

type Fields = Map<String, Value>;

/// What every provider understands. Formats, defaults and bounds are left to whoever reads the reply.
const KEPT: &[&str] = &["type", "enum", "description"];

/// Deeper than any reply, so the schema refers to itself.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
    Lenient,
    /// Every object is closed and requires all of its fields, so an optional one may be null instead.
    Strict,
}

/// The schema with no reference or rare keyword left. `None` if it cannot be said within `rules`.
pub fn for_provider(schema: &Value, rules: Rules) -> Option<Value> {
    let converted = Converter { root: schema, rules }.convert(schema, 0)?;
    (converted["type"] == "object" && converted.get("properties").is_some()).then_some(converted)
}

struct Converter<'a> {
    root: &'a Value,
    rules: Rules,
}

impl Converter<'_> {
    fn convert(&self, schema: &Value, depth: usize) -> Option<Value> {
        let mut fields = self.resolve(schema, depth)?;
        if let Some(Value::Array(choices)) = fields.remove("oneOf").or(fields.remove("anyOf")) {
            // What stands beside the choices holds for each of them.
            let description = fields.remove("description");
            let choices = choices.iter().map(|choice| {
                let whole = merge(self.resolve(choice, depth)?, fields.clone());
                self.convert(&whole.into(), depth + 1)
            });
            return Some(any_of(choices.collect::<Option<_>>()?, description));
        }

        let kept = KEPT.iter().filter_map(|name| Some((*name, fields.get(*name)?.clone())));
        let mut converted: Value = kept.collect();
        if let Some(only) = fields.get("const") {
            converted["enum"] = json!([only]);
        }
        let types = fields.get("type")?;
        let may_be = |name: &str| {
            types == name || types.as_array().is_some_and(|all| all.contains(&name.into()))
        };
        if may_be("array") {
            converted["items"] = self.convert(fields.get("items")?, depth + 1)?;
        }
        if may_be("object") {
            self.convert_object(&fields, &mut converted, depth)?;
        }
        Some(converted)
    }

    fn convert_object(&self, fields: &Fields, converted: &mut Value, depth: usize) -> Option<()> {
        let mut required =
            fields.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        // A model writes fields in this order, and must choose its variant before it fills one in.
        let mut in_order: Vec<_> = fields.get("properties")?.as_object()?.iter().collect();
        in_order.sort_by_key(|(_, property)| property.get("const").is_none());
        let mut properties = Fields::new();
        for (name, property) in in_order {
            let mut property = self.convert(property, depth + 1)?;
            if self.rules == Rules::Strict && !required.contains(&json!(name)) {
                required.push(json!(name));
                property = nullable(property);
            }
            properties.insert(name.clone(), property);
        }
        converted["properties"] = properties.into();
        converted["required"] = required.into();
        converted["additionalProperties"] = false.into();
        Some(())
    }

    /// The schema's own keywords, together with those that `$ref` and `allOf` bring in.
    fn resolve(&self, schema: &Value, depth: usize) -> Option<Fields> {
        let mut fields = schema.as_object().filter(|_| depth < DEEPEST)?.clone();
        let all = fields.remove("allOf");
        let referred = match fields.remove("$ref") {
            Some(reference) => Some(self.root.pointer(reference.as_str()?.strip_prefix('#')?)?),
            None => None,
        };
        for part in referred.into_iter().chain(all.iter().filter_map(Value::as_array).flatten()) {
            fields = merge(fields, self.resolve(part, depth + 1)?);
        }
        Some(fields)
    }
}

fn merge(mut own: Fields, other: Fields) -> Fields {
    for (name, value) in other {
        match (own.get_mut(&name), value) {
            (None, value) => drop(own.insert(name, value)),
            (Some(Value::Object(these)), Value::Object(those)) if name == "properties" => {
                these.extend(those)
            }
            (Some(Value::Array(these)), Value::Array(mut those)) if name == "required" => {
                those.retain(|field| !these.contains(field));
                these.extend(those);
            }
            _ => {}
        }
    }
    own
}

fn nullable(mut schema: Value) -> Value {
    let null = json!({"type": "null"});
    if schema["type"].as_array().is_some_and(|types| types.contains(&null["type"])) {
        return schema;
    }
    let description = schema.as_object_mut().and_then(|fields| fields.remove("description"));
    let mut choices = schema["anyOf"].as_array().cloned().unwrap_or_else(|| vec![schema]);
    if !choices.contains(&null) {
        choices.push(null);
    }
    any_of(choices, description)
}

fn any_of(choices: Vec<Value>, description: Option<Value>) -> Value {
    let description = description.map(|words| ("description", words));
    description.into_iter().chain([("anyOf", choices.into())]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_beside_a_reference_becomes_one_closed_object() {
        let schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "properties": {"action": {"oneOf": [{
                "type": "object", "$ref": "#/$defs/Part",
                "properties": {"do": {"type": "string", "const": "add"}}, "required": ["do"],
            }]}},
            "required": ["action"],
            "$defs": {"Part": {"type": "object", "properties": {
                "format": {"type": "integer", "format": "uint32", "default": 0, "description": "Which."},
            }}},
        });
        let action = |rules| for_provider(&schema, rules).unwrap()["properties"]["action"].take();
        let optional =
            json!({"anyOf": [{"type": "integer"}, {"type": "null"}], "description": "Which."});
        let strict = json!({"anyOf": [{
            "type": "object", "additionalProperties": false, "required": ["do", "format"],
            "properties": {"do": {"type": "string", "enum": ["add"]}, "format": optional},
        }]});
        assert_eq!(action(Rules::Strict), strict);
        assert_eq!(action(Rules::Lenient)["anyOf"][0]["required"], json!(["do"]));
    }

    #[test]
    fn what_no_provider_can_enforce_is_not_sent() {
        let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
        for field in [json!(true), json!({}), json!({"$ref": "#"}), map] {
            let schema = json!({"type": "object", "properties": {"field": field}});
            assert_eq!(for_provider(&schema, Rules::Strict), None);
        }
        assert_eq!(for_provider(&Value::Null, Rules::Lenient), None);
    }
}
