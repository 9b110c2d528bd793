//! Each tool reads its arguments and calls the function that its verb does.

use aontu_analysis as verbs;
use aontu_analysis::{
    BreakingRequest, HashRequest, Ink, Mode, Order, Profile, Projection, SetRequest, ViewRequest,
};
use aontu_data::{Item, write_json_string};
use aontu_eval::{Algorithm, Code, Path, Source};
use aontu_files::TEXT_LIMIT;
use aontu_vet::{DataFormat, Finding, Options, Origin, Report, Scratch, Stream};

use super::call::{Answer, Call, parse_path};

pub fn vet(call: &mut Call<'_>) -> Answer {
    let (schema, given) = (call.schema("schema")?, call.given("data"));
    let by_name = DataFormat::of_file(std::path::Path::new(given.name()));
    let format = call.text("dataFormat").and_then(|format| format.parse().ok()).unwrap_or(by_name);
    let data = call.shelf.read(given, aontu_data::MAX_BYTES as u64)?;
    let options = Options {
        by: call.string("by"),
        closed: call.flag("closed"),
        partial: call.flag("partial"),
        ..Options::default()
    };
    let mut report = Report::new(options.max_findings);
    let at = call.text("at").unwrap_or("$");
    let unnamed =
        |cause| Box::new(Report::unusable(Finding { detail: Some(cause), ..Finding::new(Code::NoPath, at) }));
    let checker = match Path::parse(at).map_err(unnamed).and_then(|anchor| schema.checker(anchor, options)) {
        Ok(checker) => checker,
        Err(unusable) => return Ok(unusable.to_json()),
    };
    match format {
        DataFormat::Document(format) if let Some(documents) = Stream::documents_of(&data.bytes, format) => {
            Stream::new(&checker, &data.name)
                .run_documents(&documents, &mut report)
                .map_err(|error| error.to_string())?
        }
        DataFormat::Document(format) => {
            let mut scratch = Scratch::default();
            let outcome =
                checker.check_document(&data.bytes, format, Origin::named(&data.name), &mut scratch);
            report.add(&outcome);
            report.filled = outcome.filled();
        }
        // The rest of a stream that was cut would go unchecked.
        DataFormat::Lines if data.bytes.len() > aontu_data::MAX_BYTES => {
            return Err(format!("The data is larger than the limit of {} MiB.", aontu_data::MAX_BYTES >> 20));
        }
        DataFormat::Lines => Stream::new(&checker, &data.name)
            .run(data.bytes.as_slice(), &mut report)
            .map_err(|error| error.to_string())?,
        DataFormat::Language => report.add(&checker.check_language(data, &mut *call.shelf.loader(), None)),
    }
    Ok(report.to_json())
}

pub fn get(call: &mut Call<'_>) -> Answer {
    let projection = match (call.text("view"), call.count("depth")) {
        (Some("canon"), depth) => Projection::Canon { depth },
        (Some("types"), depth) => Projection::Types { depth },
        (_, Some(_)) => return Err("The argument \"depth\" needs the view canon or types.".into()),
        (Some("keys"), None) => Projection::Keys,
        (_, None) => Projection::Json,
    };
    Ok(verbs::get(&call.document("src")?.document, &call.path("path")?, projection).json)
}

pub fn why(call: &mut Call<'_>) -> Answer {
    Ok(verbs::why(&call.document("src")?.document, &call.path("path")?).json)
}

pub fn diff(call: &mut Call<'_>) -> Answer {
    Ok(verbs::diff(&call.document("left")?.document, &call.document("right")?.document, &call.path("at")?)
        .json)
}

pub fn canon(call: &mut Call<'_>) -> Answer {
    Ok(verbs::canon(&call.document("src")?.document).json)
}

pub fn summary(call: &mut Call<'_>) -> Answer {
    Ok(verbs::summary(&call.document("src")?.document).json)
}

pub fn subsume(call: &mut Call<'_>) -> Answer {
    let (general, specific) = (call.schema("general")?, call.schema("specific")?);
    let profile = call.choice("profile", &Profile::NAMES).unwrap_or_default();
    Ok(verbs::subsume(&general.document, &specific.document, &call.scope()?, profile).json)
}

pub fn breaking(call: &mut Call<'_>) -> Answer {
    let request = BreakingRequest {
        scope: call.scope()?,
        mode: call.choice("mode", &Mode::NAMES),
        allow_deprecated_removal: call.flag("allowDeprecatedRemoval"),
        allow_undecided: false,
    };
    Ok(verbs::breaking(&[&call.schema("old")?.document], &call.schema("new")?.document, &request).json)
}

pub fn set(call: &mut Call<'_>) -> Answer {
    let spell = |assignment: Item<'_>| {
        let part = |name| assignment.get(name).and_then(|part| part.as_str()).unwrap_or_default();
        // Every step is quoted, so that an `=` in a key is not taken for the assignment's own.
        let mut text = String::from("$");
        for step in parse_path("assignments", part("path"))?.steps() {
            text.push('.');
            write_json_string(&mut text, &step.text());
        }
        Ok(text + "=" + part("value"))
    };
    let assignments =
        call.get("assignments").iter().flat_map(Item::items).map(spell).collect::<Answer<Vec<_>>>()?;
    let entry = call.shelf.read(call.given("entry"), TEXT_LIMIT)?;
    let given = call.given("overlay");
    let overlay = call.shelf.find(given, TEXT_LIMIT)?.unwrap_or_else(|| Source::new(given.name(), ""));
    let request = SetRequest { entry, overlay, assignments: &assignments, in_place: call.flag("inPlace") };
    Ok(verbs::set(request, &mut *call.shelf.loader(), &mut *call.shelf.loader()).report(false).json)
}

pub fn relations(call: &mut Call<'_>) -> Answer {
    Ok(verbs::relations(&call.document("source")?.document).json)
}

pub fn reaches(call: &mut Call<'_>) -> Answer {
    Ok(verbs::reaches(
        &call.document("source")?.document,
        &call.path("from")?,
        &call.path("to")?,
        call.text("relation"),
    )
    .json)
}

pub fn view(call: &mut Call<'_>) -> Answer {
    let roots = call.get("root").into_iter().flat_map(|roots| roots.items());
    let request = ViewRequest {
        kind: call.text("kind").unwrap_or("tree").into(),
        profile: call.string("as"),
        at: call.path("at")?,
        depth: call.count("depth"),
        relations: call.string("relation").into_iter().collect(),
        roots: roots
            .map(|root| parse_path("root", root.as_str().unwrap_or_default()))
            .collect::<Answer<_>>()?,
        order: call.choice("order", &Order::NAMES).unwrap_or_default(),
        closure: call.flag("closure"),
        group_by: call.string("groupBy"),
        label: call.string("label"),
        max_rows: call.count("maxRows"),
        ink: call.choice("style", &Ink::NAMES).unwrap_or_default(),
        strict: false,
    };
    Ok(verbs::view(&call.document("source")?.document, &request).json)
}

pub fn hash(call: &mut Call<'_>) -> Answer {
    let algorithm = if call.text("algo") == Some("sha256") { Algorithm::Sha256 } else { Algorithm::Blake3 };
    let request = HashRequest { algorithm, print_form: false, expected: None };
    let mut loaded = call.document("source")?;
    // A registry may fail only on defaults, which data can replace.
    if loaded.document.is_err()
        && let schema = call.schema("source")?
        && schema.document.is_ok()
    {
        loaded = schema;
    }
    let mut report = verbs::hash(&loaded.document, request).json;
    if let Some(report) = report.as_object_mut().filter(|_| !call.flag("form")) {
        report.remove("form");
    }
    Ok(report)
}

pub fn trim(call: &mut Call<'_>) -> Answer {
    Ok(verbs::trim(&call.document("source")?.document, &mut *call.shelf.loader()).json)
}

pub fn jsonschema(call: &mut Call<'_>) -> Answer {
    Ok(verbs::jsonschema(&call.schema("source")?.document, &call.path("at")?, false).json)
}
