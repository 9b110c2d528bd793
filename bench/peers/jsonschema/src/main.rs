//! `jsonschema-peer SCHEMAS DATA MODE`, where SCHEMAS maps each tool's name to its JSON Schema.
//!
//! The mode `count` or `lines` checks a stream of calls. Any other is the name of the one schema to compile,
//! against which DATA is one document. The exit code is 1 if anything was refused.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::process::ExitCode;

use foldhash::HashMap;
use jsonschema::Validator;
use jsonschema::json::{Json, JsonText, Node, Object};
use serde_json::value::RawValue;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<ExitCode> {
    let [_, schemas, data, mode] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: jsonschema-peer SCHEMAS DATA MODE".into());
    };
    let schemas = fs::read_to_string(schemas)?;
    let schemas: HashMap<&str, &RawValue> = serde_json::from_str(&schemas)?;
    let is_valid = match mode.as_str() {
        "count" | "lines" => stream(&schemas, data, mode == "lines")?,
        name => {
            let validator = compile(schemas.get(name).ok_or("no such schema")?)?;
            let is_valid =
                JsonText::parse(&fs::read(data)?).is_ok_and(|document| validator.is_valid(document.root()));
            println!("{}", verdict(is_valid));
            is_valid
        }
    };
    Ok(ExitCode::from(u8::from(!is_valid)))
}

fn compile(schema: &RawValue) -> Outcome<Validator<JsonText>> {
    Ok(jsonschema::options_for::<JsonText>()
        .should_validate_formats(false)
        .build(&serde_json::from_str(schema.get())?)?)
}

fn verdict(is_valid: bool) -> &'static str {
    if is_valid { r#"{"verdict":"valid"}"# } else { r#"{"verdict":"invalid"}"# }
}

fn stream(schemas: &HashMap<&str, &RawValue>, data: &str, prints_lines: bool) -> Outcome<bool> {
    let validators = schemas.iter().map(|(name, schema)| Ok((*name, compile(schema)?)));
    let validators: HashMap<_, _> = validators.collect::<Outcome<_>>()?;
    let key = JsonText::prepare_key("tool");
    let check = |line: &[u8]| {
        let document = JsonText::parse(line).ok()?;
        let name = document.root().as_object()?.get(&key)?.as_string()?;
        Some(validators.get(&*name)?.is_valid(document.root()))
    };
    let (mut input, mut output) =
        (BufReader::with_capacity(128 << 10, File::open(data)?), BufWriter::new(io::stdout().lock()));
    let (mut split_line, mut refused) = (Vec::new(), 0);
    loop {
        // A line is copied only if it straddles two reads.
        let buffer = input.fill_buf()?;
        let is_valid = if let Some(end) = memchr::memchr(b'\n', buffer) {
            let is_valid = check(&buffer[..end]);
            input.consume(end + 1);
            is_valid
        } else {
            split_line.clear();
            if input.read_until(b'\n', &mut split_line)? == 0 {
                break;
            }
            check(&split_line)
        };
        refused += u64::from(is_valid != Some(true));
        if prints_lines {
            writeln!(output, "{}", verdict(is_valid == Some(true)))?;
        }
    }
    output.flush()?;
    Ok(refused == 0)
}
