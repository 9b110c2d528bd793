//! Tools that pydantic, FastMCP and zod have defined, with their own verdicts. The programs in `.ci/generators`
//! print them, into the folder that `GENERATED` names.

use aontu_data::{Format, Tape};
use aontu_jsonschema::{Objects, Provider, Target, import_tools};
use serde_json::{Value as Json, json};

use crate::support::Desk;

/// A verdict of ours that is not the generator's must have one of these causes.
fn explanation(schema: &Json, arguments: &Json, code: &str) -> Option<&'static str> {
    let is_allowed = code == "allow";
    let validator =
        |schema, formats| jsonschema::options().should_validate_formats(formats).build(schema).unwrap();
    let format = json!({"format": schema["properties"]["value"]["format"].as_str().unwrap_or_default()});
    if validator(schema, false).is_valid(arguments) == is_allowed {
        Some("the generator's own schema says the same")
    } else if !is_allowed && !validator(&format, true).is_valid(&arguments["value"]) {
        Some("the generator is more lenient than the format that it names")
    } else if code == "ARGUMENT_NOT_ALLOWED" {
        Some("the generator drops an unlisted key, which an import refuses")
    } else {
        None
    }
}

#[test]
#[ignore = "needs GENERATED"]
fn generated_tools_import_whole_and_keep_their_verdicts() {
    for generator in ["pydantic", "zod"] {
        let text =
            std::fs::read_to_string(format!("{}/{generator}.json", std::env::var("GENERATED").unwrap()))
                .unwrap();
        let imported =
            import_tools(Tape::default().read_str(&text, Format::Json).unwrap(), Objects::Closed, |_| false);
        let imported = imported.unwrap();
        assert_eq!(imported.left_out, []);
        let (desk, generated) = (Desk::new(&imported.text.unwrap()), text.parse::<Json>().unwrap());
        for (provider, strict) in
            [(Provider::OpenAi, true), (Provider::Anthropic, false), (Provider::Gemini, false)]
        {
            desk.registry.export_tools(Target { provider, strict }, None).unwrap();
        }
        let (tools, calls) = (generated["tools"].as_array().unwrap(), generated["calls"].as_array().unwrap());
        let mut same = 0;
        for call in calls {
            let (name, arguments) = (call["tool"].as_str().unwrap(), &call["arguments"]);
            let code = desk.code("{}", name, &arguments.to_string());
            if call["valid"] == (code == "allow") {
                same += 1;
                continue;
            }
            let schema = &tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"];
            let cause = explanation(schema, arguments, code).unwrap_or_else(|| panic!("{code} for {call}"));
            println!("{name} {arguments}: {code}, as {cause}");
        }
        println!("{generator}: {} tools, and {same} of {} verdicts are its own", tools.len(), calls.len());
        assert!(same * 100 >= calls.len() * 95 && calls.len() > 500);
    }
}
