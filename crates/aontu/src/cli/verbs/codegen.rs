use std::path::{Path, PathBuf};

use aontu_files::{TEXT_LIMIT, write_atomically};
use aontu_guard::Registry;

use crate::cli::Verb;
use crate::cli::documents::{IncludeFlags, keep};
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
pub struct Codegen {
    /// The registry
    registry: PathBuf,
    /// Where the TypeScript goes
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Where the JSON manifest goes
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Check the statements against this SQLite file or postgres:// URL, and take the types of rows from it
    #[arg(long, value_name = "FILE|URL")]
    db: Option<PathBuf>,
    /// Write nothing, and exit 1 if a file is stale
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Codegen {
    const NAME: &str = "codegen";
    const ABOUT: &str = "Write typed TypeScript references to a registry's operations";
    const EXAMPLES: &str = "aontu codegen registry.aon --out operations.ts --db support.db\n\
                            aontu codegen registry.aon --out operations.ts --manifest operations.json --check";

    fn run(self) -> Outcome {
        // A URL may hold a password, and is no file to overwrite.
        let file = self.db.as_ref().filter(|db| !db.to_string_lossy().contains("://"));
        let named = [Some(&self.registry), file, Some(&self.out), self.manifest.as_ref()];
        let real: Vec<_> = named
            .into_iter()
            .flatten()
            .map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()))
            .collect();
        if let Some((_, path)) = real.iter().enumerate().find(|(index, path)| real[..*index].contains(path)) {
            return Err(Reply::usage(format!("{} is named twice, and would be overwritten", path.display())));
        }
        let (source, mut loader) = self.includes.includes().open(&self.registry)?;
        let registry =
            Registry::load(source, &mut loader).map_err(|failure| Reply::failure(exit::ERROR, &failure))?;
        let generated = aontu_serve::generate(keep(registry), self.db.as_deref())?;
        let manifest = self.manifest.map(|path| (path, generated.manifest));
        let mut reply = Reply::default();
        for (path, text) in [(self.out, generated.typescript)].into_iter().chain(manifest) {
            if !self.check {
                write_atomically(&path, text.as_bytes())?;
            } else if !holds(&path, &text)? {
                let message = format!("{} is stale; run this again without --check", path.display());
                reply = Reply::complain(exit::REFUSED, message).with_stderr(&reply.stderr);
            }
        }
        Ok(reply)
    }
}

/// A checkout may have changed the line endings, and an editor may have added a byte order mark.
fn holds(path: &Path, text: &str) -> Result<bool, Reply> {
    match aontu_files::read(path, TEXT_LIMIT) {
        Err(error) if error.is_not_found() => Ok(false),
        read => Ok(aontu_data::decode(&read?).is_ok_and(|saved| saved.lines().eq(text.lines()))),
    }
}
