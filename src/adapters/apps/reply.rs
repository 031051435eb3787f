//! Finding an agent's reply in its words.

use serde_json::{Deserializer, Value};

/// The last JSON object in `text` that is not inside another, without its nulls.
pub fn last_object(text: &str) -> Option<Value> {
    let (mut last, mut rest) = (None, text);
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let passed = match values.next()? {
            Ok(object) => {
                last = Some(object);
                values.byte_offset()
            }
            // What lies inside a broken object is no reply, and an earlier object was not the last word.
            Err(error) if error.is_eof() => {
                return last.filter(|_| !rest.contains('"')).map(without_nulls);
            }
            Err(error) => offset_of(&error, rest),
        };
        rest = &rest[rest.ceil_char_boundary(passed.max(1))..];
    }
    last.map(without_nulls)
}

fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    (lines_before.map(str::len).sum::<usize>() + error.column()).saturating_sub(1)
}

/// A strict schema makes a model write null for a field that it means to leave out.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(name, field)| (name, without_nulls(field)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_last_whole_object_is_the_reply() {
        let cases = [
            ("no reply", None),
            ("{\"a\": 1}\n{\"b\": {\"c\": 2, \"d\": null}} bye", Some(json!({"b": {"c": 2}}))),
            ("fn f() { é }\n```json\n{\n  \"a\": \"}{\"\n}\n```", Some(json!({"a": "}{"}))),
            ("if x {\n{\"a\": 1}", Some(json!({"a": 1}))),
            ("say {\"unclosed\n{\"a\": 1}", Some(json!({"a": 1}))),
            ("{\"a\": 1} and {", Some(json!({"a": 1}))),
            ("{\"pass\": true}\n{\"pass\": false, \"quote\": {\"pass\": true}", None),
        ];
        for (text, reply) in cases {
            assert_eq!(last_object(text), reply, "in {text}");
        }
    }
}
