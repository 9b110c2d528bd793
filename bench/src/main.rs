//! Times aontu beside its peers, on inputs made from a seed. See docs/performance.md.
//!
//! A measurement is one file in `measure/` and one row in its table.

mod inputs;
mod load;
mod measure;
mod programs;
mod table;
mod timing;

use std::path::PathBuf;

use clap::Parser;

use programs::Programs;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Arguments {
    /// The measurements to take; all of them by default
    #[arg(value_parser = measure::ALL.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    measurements: Vec<String>,
    /// The executable to time; by default a release build is made
    #[arg(long, value_name = "FILE")]
    aontu: Option<PathBuf>,
    /// An earlier executable, whose cold doors are timed beside it
    #[arg(long, value_name = "FILE")]
    before: Option<PathBuf>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// A tenth of the data and of the rounds
    #[arg(long)]
    quick: bool,
    /// Real tools to add to the stream shapes: JSON Lines of {"tool": {name, inputSchema}, "calls": [{arguments, valid}]}
    #[arg(long, value_name = "FILE")]
    corpus: Option<PathBuf>,
}

/// What every measurement is given.
pub struct Bench {
    pub programs: Programs,
    /// Where inputs are written. They stay there, to profile with.
    pub folder: PathBuf,
    pub before: Option<PathBuf>,
    pub seed: u64,
    pub corpus: Option<PathBuf>,
    quick: bool,
}

impl Bench {
    /// A number of records or rounds, cut down under `--quick`.
    pub fn scaled(&self, count: usize) -> usize {
        if self.quick { count.div_ceil(10) } else { count }
    }
}

fn main() -> Outcome {
    let Arguments { measurements, aontu, before, seed, quick, corpus } = Arguments::parse();
    let folder = programs::home().join("target/inputs");
    std::fs::create_dir_all(&folder)?;
    let bench = Bench { programs: Programs::find(aontu)?, folder, before, seed, corpus, quick };
    let chosen = measure::ALL
        .iter()
        .filter(|(name, _)| measurements.is_empty() || measurements.iter().any(|wanted| wanted == name));
    chosen.into_iter().try_for_each(|(_, take)| take(&bench))
}
