//! Every one-shot verb on a small and a large registry, the furthest from one evaluation first.

use std::fs;
use std::io::Write;

use fastrand::Rng;

use crate::inputs::{self, Files, Shape};
use crate::table::{heading, ratio, row, seconds};
use crate::timing::{Cost, Job, time};
use crate::{Bench, Outcome};

/// Words in capitals stand for files. The first command does nothing but evaluate.
const COMMANDS: &[&str] = &[
    "model get --canon guard.search_docs_0.tool REGISTRY",
    "--canon REGISTRY",
    "vet --at guard --by tool REGISTRY CALL",
    "guard REGISTRY",
    "check REGISTRY",
    "check --against REGISTRY GROWN",
    "model why guard.search_docs_0.arguments REGISTRY",
    "model set --dry-run owner=me --entry REGISTRY --overlay OVERLAY",
    "hash REGISTRY",
    "diff REGISTRY GROWN",
    "subsume --at argschemas.search_docs_0 GROWN REGISTRY",
    "breaking --against REGISTRY --at guard --by tool GROWN",
    "trim --check REGISTRY",
    "relations REGISTRY",
    "view doc --depth 1 --as svg REGISTRY",
    "agentsmd REGISTRY",
    "jsonschema --at guard REGISTRY",
    "tools export --for mcp REGISTRY",
    "tools import LIST",
    "fmt REGISTRY",
];

pub fn measure(bench: &Bench) -> Outcome {
    let (small, large) = (costs(bench, 6)?, costs(bench, 1000)?);
    let mut rows: Vec<_> = COMMANDS.iter().zip(small.iter().zip(&large)).collect();
    rows.sort_by(|(_, (_, a)), (_, (_, b))| b.wall.total_cmp(&a.wall));
    heading("Each verb against one evaluation", &["Command", "6 tools", "Ratio", "1,000 tools", "Ratio"]);
    for (command, (few, many)) in rows {
        let is_verb = |word: &&str| word.bytes().all(|letter| letter.is_ascii_lowercase());
        let mut verb: Vec<_> = command.split(' ').take_while(is_verb).take(2).collect();
        verb.extend(command.starts_with("check --against").then_some("--against"));
        row(&[
            &format!("`{}`", if verb.is_empty() { "--canon".into() } else { verb.join(" ") }),
            &seconds(few.wall),
            &ratio(few.wall, small[0].wall),
            &seconds(many.wall),
            &ratio(many.wall, large[0].wall),
        ]);
    }
    Ok(())
}

fn costs(bench: &Bench, count: usize) -> Outcome<Vec<Cost>> {
    let registry = |count| -> Outcome<_> {
        let tools = inputs::tools(bench, Shape::Mixed, count);
        let file = Files::write(bench, &format!("verbs-{count}"), tools)?.aontu;
        let mut out = fs::File::options().append(true).open(&file)?;
        for name in (0..count).map(inputs::tool_name) {
            writeln!(out, "tools: {name}: description: \"Runs {name}.\"")?;
        }
        Ok(file)
    };
    let [call, list, overlay] =
        ["call.json", "list.json", "overlay.aon"].map(|name| bench.folder.join(format!("verbs-{name}")));
    let files = [
        ("REGISTRY", registry(count)?),
        ("GROWN", registry(count + 1)?),
        ("CALL", call.clone()),
        ("LIST", list.clone()),
        ("OVERLAY", overlay),
    ];
    let job = |command: &str| {
        let words = command.split(' ').map(|word| match files.iter().find(|(name, _)| *name == word) {
            Some((_, file)) => file.as_os_str(),
            None => word.as_ref(),
        });
        // The two registries differ, and a registry is not complete without a call.
        let says_no = command.starts_with("diff") || command.starts_with("model set");
        Job::new(command, &bench.programs.aontu).args(words).reading(&call).admitting(!says_no)
    };
    let tools: Vec<_> = inputs::tools(bench, Shape::Mixed, 1).collect();
    fs::write(&call, inputs::call(&tools, 0, &mut Rng::with_seed(bench.seed), true))?;
    job("tools export --for mcp REGISTRY").command().stdout(fs::File::create(&list)?).status()?;
    time(&COMMANDS.iter().map(|command| job(command)).collect::<Vec<_>>(), bench.scaled(30))
}
