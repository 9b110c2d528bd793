use aontu_data::{Format, Tape};
use aontu_guard::{Envelope, Refusal, RefusalCode, Unpacked};
use serde_json::{Value as Json, json};

/// The tool and its arguments, or the refusal's message; and the reply that a refusal would get.
fn open(envelope: Envelope, message: &Json) -> (Result<String, String>, Json) {
    let (text, mut tape, mut unpacked) = (message.to_string(), Tape::default(), Unpacked::default());
    let message = tape.read_str(&text, Format::Json).unwrap();
    let call = envelope.open(message, &mut unpacked).map_err(|refusal| refusal.message);
    let call = call.map(|call| format!("{} {}", call.tool, call.arguments.map_or("{}", |sent| sent.raw())));
    let reply = envelope.reply(Some(message), &Refusal::new(RefusalCode::InvalidArgument, "No.")).unwrap();
    (call, reply.replace("The tool did not run (INVALID_ARGUMENT). ", "").parse().unwrap())
}

#[test]
fn a_reply_repeats_what_names_its_call() {
    for (envelope, message, call, reply) in [
        (
            Envelope::Gemini,
            json!({"functionCall": {"id": "g", "name": "q", "args": {"a": 1}, "willContinue": false}}),
            r#"q {"a":1}"#,
            json!({"functionResponse": {"id": "g", "name": "q", "response": {"error": "No."}}}),
        ),
        (
            Envelope::Gemini,
            json!({"function_call": {"id": null, "name": "q", "args": null, "partial_args": null}, "text": null}),
            "q {}",
            json!({"functionResponse": {"name": "q", "response": {"error": "No."}}}),
        ),
        (
            Envelope::Bedrock,
            json!({"toolUse": {"toolUseId": "u", "name": "q", "input": {"a": 1}}}),
            r#"q {"a":1}"#,
            json!({"toolResult": {"toolUseId": "u", "content": [{"text": "No."}], "status": "error"}}),
        ),
        (
            Envelope::OpenAiResponses,
            json!({"call_id": "c", "namespace": "crm", "name": "q", "arguments": "{}", "status": "completed"}),
            "crm.q {}",
            json!({"type": "function_call_output", "call_id": "c", "name": "q", "namespace": "crm", "output": "No."}),
        ),
        (
            Envelope::Anthropic,
            json!({"id": "t", "toolset_name": "crm", "name": "q", "input": {}}),
            "crm.q {}",
            json!({"type": "tool_result", "tool_use_id": "t", "toolset_name": "crm", "content": "No.", "is_error": true}),
        ),
        (
            Envelope::OpenAi,
            json!({"index": 0, "id": "c", "function": {"name": "q", "arguments": "{}"}}),
            "q {}",
            json!({"role": "tool", "tool_call_id": "c", "content": "No."}),
        ),
    ] {
        assert_eq!(open(envelope, &message), (Ok(call.into()), reply));
    }
}

#[test]
fn a_piece_of_a_call_is_no_call() {
    for (envelope, message) in [
        (Envelope::OpenAi, json!({"index": 0, "id": "c", "function": {"name": "q", "arguments": ""}})),
        (Envelope::OpenAiResponses, json!({"name": "q", "arguments": "", "status": "in_progress"})),
        (Envelope::OpenAiResponses, json!({"name": "q", "arguments": "{}", "namespace": 1})),
        (Envelope::Gemini, json!({"functionCall": {"name": "q", "willContinue": true}})),
        (Envelope::Gemini, json!({"function_call": {"name": "q", "partial_args": [{"json_path": "$.a"}]}})),
        (Envelope::Gemini, json!({"functionCall": {"name": "q"}, "function_call": {"name": "r"}})),
        (Envelope::Bedrock, json!({"toolUse": {"toolUseId": "u", "name": "q"}})),
        (Envelope::Bedrock, json!({"toolUse": {"name": "q", "input": {}, "type": "server_tool_use"}})),
    ] {
        assert!(
            open(envelope, &message).0.is_err_and(|cause| cause.contains("not one tool call")),
            "{message}"
        );
    }
}
