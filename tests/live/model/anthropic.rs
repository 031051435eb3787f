//! The Messages API, as far as Claude Code needs it.

use super::{
    Answer, INPUT_TOKENS, OUTPUT_TOKENS, Request, error, http_error, items, new_id, stream, text,
};
use axum::response::Response;
use serde_json::{Value, json};

const REPLY_TOOL: &str = "StructuredOutput";

pub fn read(body: &Value) -> Request {
    let reply_tool = items(&body["tools"]).find(|tool| tool["name"] == REPLY_TOOL);
    let mut request = Request {
        model: text(&body["model"]),
        effort: text(&body["output_config"]["effort"]),
        system: text(&body["system"]),
        tools: body["tools"].to_string(),
        schema: reply_tool.map(|tool| tool["input_schema"].clone()),
        ..Request::default()
    };
    let mut commands = Vec::new();
    for message in items(&body["messages"]) {
        let content = &message["content"];
        if message["role"] == "assistant" {
            let is_call =
                |block: &&Value| block["type"] == "tool_use" && block["name"] != REPLY_TOOL;
            commands = items(content).filter(is_call).collect();
            // Claude Code makes that message up when it resumes a conversation.
            if commands.is_empty() && text(content) != "No response requested." {
                request.end_turn();
            }
            continue;
        }
        let is_output =
            |block: &&Value| commands.iter().any(|call| call["id"] == block["tool_use_id"]);
        request
            .outputs
            .extend(items(content).filter(is_output).map(|block| text(&block["content"])));
        match text(content) {
            words if words.is_empty() => {}
            words if message["role"] == "user" => request.user.push(words),
            words => request.system += &words,
        }
    }
    request
}

pub fn write(request: &Request, answer: Answer) -> Response {
    let say = |words: String| {
        (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": words}),
            "end_turn",
        )
    };
    let call = |tool: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": new_id("toolu"), "name": tool, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop_reason) = match answer {
        Answer::Say(words) => say(words),
        Answer::Shell(command) => call("Bash", json!({"command": command})),
        Answer::Read(path) => call("Read", json!({"file_path": path})),
        Answer::Write(path) => call("Write", json!({"file_path": path, "content": "x"})),
        Answer::Tool { server, tool } => call(&format!("mcp__{server}__{tool}"), json!({})),
        Answer::Reply(reply) if request.schema.is_none() => say(reply.to_string()),
        Answer::Reply(reply) => call(REPLY_TOOL, reply),
        Answer::UsageLimit { resets_at } => {
            let headers = vec![
                ("anthropic-ratelimit-unified-status", "rejected".to_owned()),
                ("anthropic-ratelimit-unified-representative-claim", "five_hour".to_owned()),
                ("anthropic-ratelimit-unified-reset", resets_at.to_string()),
            ];
            return error(
                429,
                headers,
                json!({"type": "rate_limit_error", "message": "as scripted"}),
            );
        }
        Answer::ContextFull => {
            let message = "prompt is too long: 1200000 tokens > 1000000 maximum";
            return error(
                400,
                Vec::new(),
                json!({"type": "invalid_request_error", "message": message}),
            );
        }
        Answer::UnknownModel => return http_error(404, None),
        Answer::HttpError { status, retry_after } => return http_error(status, retry_after),
    };
    let message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": request.model,
        "content": [], "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
    });
    stream([
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        }),
        json!({"type": "message_stop"}),
    ])
}
