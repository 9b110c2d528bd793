//! Registries and calls made from a seed. They are written as they are made, to keep this process small.

pub mod corpus;
pub mod shapes;
mod spec;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;
pub use shapes::Shape;
pub use spec::{Field, Spec};

use crate::{Bench, Outcome};

/// One registry in each language.
pub struct Files {
    /// With `argschemas` and `guard`.
    pub aontu: PathBuf,
    /// A map from each tool's name to the schema of its whole call.
    pub json_schema: PathBuf,
    /// With `#guard`.
    pub cue: PathBuf,
}

/// A stream of calls, and which of them are valid.
pub struct Calls {
    pub file: PathBuf,
    pub verdicts: Vec<bool>,
}

pub fn tool_name(index: usize) -> String {
    format!(
        "{}_{index}",
        ["search_docs", "read_file", "create_ticket", "send_mail", "list_runs", "tag"][index % 6]
    )
}

/// The arguments of each tool of a registry. A longer registry starts with the tools of a shorter one.
pub fn tools(bench: &Bench, shape: Shape, count: usize) -> impl Iterator<Item = Spec> + use<> {
    let mut random = Rng::with_seed(bench.seed);
    (0..count).map(move |_| shape.arguments(&mut random))
}

pub fn create(path: &Path) -> Outcome<BufWriter<File>> {
    Ok(BufWriter::new(File::create(path)?))
}

impl Files {
    pub fn named(bench: &Bench, stem: &str) -> Files {
        let file = |extension| bench.folder.join(format!("{stem}.{extension}"));
        Files { aontu: file("aon"), json_schema: file("schemas.json"), cue: file("cue") }
    }

    /// Writes a registry whose tools, named by `tool_name`, take these arguments.
    pub fn write(bench: &Bench, stem: &str, tools: impl IntoIterator<Item = Spec>) -> Outcome<Files> {
        let files = Files::named(bench, stem);
        let (mut aontu, mut json, mut cue) =
            (create(&files.aontu)?, create(&files.json_schema)?, create(&files.cue)?);
        writeln!(
            aontu,
            "guard: pack($.argschemas, close({{ tool: key(), arguments: _ }}))\nargschemas: type(close({{"
        )?;
        // CUE refuses an import that nothing uses.
        writeln!(
            cue,
            "import (\n\"list\"\n\"strings\"\n)\n_used: [list.MaxItems, strings.MaxRunes]\n#guard: {{"
        )?;
        for (index, arguments) in tools.into_iter().enumerate() {
            let name = tool_name(index);
            writeln!(aontu, "  {name}: {}", arguments.aontu())?;
            let call = Spec::Map(vec![
                Field::new("tool", Spec::one_of(&[&name])),
                Field::new("arguments", arguments),
            ]);
            writeln!(json, "{}{name:?}: {}", if index == 0 { '{' } else { ',' }, call.json_schema())?;
            writeln!(cue, "  {name}: {}", call.cue())?;
        }
        for (mut file, end) in [(aontu, "}))"), (json, "}"), (cue, "}")] {
            writeln!(file, "{end}")?;
            file.flush()?;
        }
        Ok(files)
    }
}

pub fn call(tools: &[Spec], index: usize, random: &mut Rng, fits: bool) -> String {
    format!(r#"{{"tool":"{}","arguments":{}}}"#, tool_name(index), tools[index].sample(random, fits))
}

impl Calls {
    /// `line` gives each call and whether it is valid.
    pub fn write(
        bench: &Bench,
        stem: &str,
        count: usize,
        mut line: impl FnMut(&mut Rng) -> (String, bool),
    ) -> Outcome<Calls> {
        let file = bench.folder.join(format!("{stem}.jsonl"));
        let (mut out, mut random, mut verdicts) = (create(&file)?, Rng::with_seed(bench.seed), Vec::new());
        for _ in 0..count {
            let (text, is_valid) = line(&mut random);
            writeln!(out, "{text}")?;
            verdicts.push(is_valid);
        }
        out.flush()?;
        Ok(Calls { file, verdicts })
    }

    /// Calls to random tools, with this share of bad ones.
    pub fn to_tools(
        bench: &Bench,
        stem: &str,
        tools: &[Spec],
        count: usize,
        bad_share: f64,
    ) -> Outcome<Calls> {
        Calls::write(bench, stem, count, |random| {
            let fits = random.f64() >= bad_share;
            (call(tools, random.usize(..tools.len()), random, fits), fits)
        })
    }
}
