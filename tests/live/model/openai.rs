//! The Responses API, as far as Codex needs it.

use super::{
    Answer, INPUT_TOKENS, OUTPUT_TOKENS, Request, error, http_error, items, new_id, stream, strict,
    text,
};
use axum::response::Response;
use serde_json::{Value, json};

pub fn read(body: &Value) -> Request {
    let mut request = Request {
        model: text(&body["model"]),
        effort: text(&body["reasoning"]["effort"]),
        system: text(&body["instructions"]),
        tools: body["tools"].to_string(),
        schema: body.pointer("/text/format/schema").cloned(),
        ..Request::default()
    };
    for item in items(&body["input"]) {
        match item["role"].as_str() {
            _ if item["tools"].is_array() => request.tools += &item["tools"].to_string(),
            _ if !item["output"].is_null() => request.outputs.push(text(&item["output"])),
            Some("user") => request.user.push(text(&item["content"])),
            Some("assistant") => request.end_turn(),
            _ => request.system += &text(&item["content"]),
        }
    }
    request
}

pub fn write(request: &Request, answer: Answer) -> Response {
    let say = |words: String| json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]});
    let script = |script: String| json!({"type": "custom_tool_call", "call_id": new_id("call"), "name": "exec", "input": script});
    let item = match answer {
        Answer::Say(words) => say(words),
        Answer::Shell(command) => {
            let arguments = json!({"cmd": command, "login": false, "yield_time_ms": 30_000});
            // Newer models call their tools from a script.
            if request.tools.contains(r#""name":"exec""#) {
                script(format!("text((await tools.exec_command({arguments})).output)"))
            } else {
                json!({
                    "type": "function_call", "call_id": new_id("call"),
                    "name": "exec_command", "arguments": arguments.to_string(),
                })
            }
        }
        Answer::Read(path) => return write(request, Answer::Shell(format!("cat '{path}'"))),
        Answer::Write(path) => script(format!(
            r#"text(await tools.apply_patch("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"))"#
        )),
        Answer::Tool { server, tool } => {
            script(format!("text(await tools.mcp__{server}__{tool}({{}}))"))
        }
        Answer::Reply(reply) => say(match &request.schema {
            Some(schema) => strict::fit(&reply, schema)
                .unwrap_or_else(|| panic!("no model could reply {reply} under {schema}"))
                .to_string(),
            None => reply.to_string(),
        }),
        Answer::UsageLimit { resets_at } => {
            let headers = vec![
                ("x-codex-primary-used-percent", "100".to_owned()),
                ("x-codex-primary-window-minutes", "300".to_owned()),
                ("x-codex-primary-reset-at", resets_at.to_string()),
            ];
            return error(
                429,
                headers,
                json!({"type": "usage_limit_reached", "resets_at": resets_at}),
            );
        }
        Answer::ContextFull => {
            let error = json!({"code": "context_length_exceeded", "message": "as scripted"});
            return stream([json!({"type": "response.failed", "response": {"error": error}})]);
        }
        Answer::UnknownModel => {
            return error(
                400,
                Vec::new(),
                json!({"code": "model_not_found", "message": "as scripted"}),
            );
        }
        Answer::HttpError { status, retry_after } => return http_error(status, retry_after),
    };
    let id = new_id("resp");
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    stream([
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}
