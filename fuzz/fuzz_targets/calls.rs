//! Any schema and any arguments, apart at the first NUL, through `vet` and the gate.

#![no_main]

use std::sync::Arc;

use aontu_data::{Format, Tape};
use aontu_eval::{Model, NoIncludes, Path, Source, Step};
use aontu_guard::{Call, Decision, Gate, Registry, Session};
use aontu_vet::{Checker, Filling, Options, Origin, Scratch};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((schema, arguments)) = text.split_once('\0') else { return };
    let source = Source::new("fuzz.aon", format!("argschemas: t: {{\n{schema}\n}}"));
    let Ok(model) = Model::load_schema(source, &mut NoIncludes).map(Arc::new) else { return };
    let checker = |filling| {
        let anchor = Path::from_iter(["argschemas", "t"].map(Step::from));
        Checker::new(model.clone(), anchor, Options { filling, ..Options::default() }).ok()
    };
    let (Some(filling), Some(exact)) = (checker(Filling::Stated), checker(Filling::Nothing)) else { return };
    let (mut tape, mut scratch) = (Tape::default(), Scratch::default());
    let Ok(item) = tape.read_str(arguments, Format::Json) else { return };
    let is_valid = filling.check_item(item, Origin::named("call"), &mut scratch).is_valid();

    let Ok(registry) = Registry::new(model.clone()) else { return };
    let mut buffers = aontu_guard::Scratch::default();
    let call = Call::new("t", Some(item));
    if let Decision::Allow(vetted) =
        Gate::default().decide(&registry, &Session::default(), call, &mut buffers)
    {
        assert!(is_valid, "the gate allows what vet refuses");
        let again = exact.judge_item(vetted.arguments(), Origin::named("call"), &mut scratch);
        assert!(again.is_valid(), "what is dispatched is not valid as it stands");
    }
});
