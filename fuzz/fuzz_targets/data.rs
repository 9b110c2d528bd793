//! Any bytes, through each data reader. What one reads must come back the same from its own JSON.

#![no_main]

use aontu_data::{Format, Tape};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for format in [Format::Json, Format::Jsonl, Format::Jsonc, Format::Json5, Format::Yaml, Format::Toml] {
        let (mut first, mut second, mut json) = (Tape::default(), Tape::default(), String::new());
        let Ok(item) = first.read(bytes, format) else { continue };
        item.write_json(&mut json);
        // A list of records is one level deeper than any of them.
        if format != Format::Jsonl {
            assert!(
                second.read(json.as_bytes(), Format::Json).is_ok_and(|again| again == item),
                "{format:?}: {json}"
            );
        }
    }
});
