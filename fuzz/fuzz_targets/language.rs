//! Any text, through the parser, the formatter and the evaluator.

#![no_main]

use aontu_eval::{Layout, Model, NoIncludes, Path, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(formatted) = aontu_syntax::format(text) {
        assert_eq!(
            aontu_syntax::format(&formatted).ok().as_ref(),
            Some(&formatted),
            "formatting is not idempotent"
        );
    }
    let hash_form =
        |text: &str| Model::load(Source::new("fuzz.aon", text), &mut NoIncludes).ok()?.hash_form().ok();
    if let Some(form) = hash_form(text) {
        assert_eq!(hash_form(&form).as_ref(), Some(&form), "the hash form does not read back");
    }
    let Ok(model) = Model::load_schema(Source::new("fuzz.aon", text), &mut NoIncludes) else { return };
    let root = Path::default();
    let _ = (model.canon(), model.hash_form(), model.generate(Layout::Pretty), model.why(&root.join("a")));
    let _ = model.schema(&root);
});
