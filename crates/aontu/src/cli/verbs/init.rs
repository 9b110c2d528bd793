use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use aontu_files::FileError;

use crate::cli::hosts::Host;
use crate::cli::reply::{Outcome, Reply};
use crate::cli::{Verb, starter};

const FILES: [(&str, &str); 3] = [
    ("model.aon", include_str!("../../../assets/starter/model.aon")),
    ("data.aon", include_str!("../../../assets/starter/data.aon")),
    ("check.sh", include_str!("../../../assets/starter/check.sh")),
];

#[derive(clap::Args)]
pub struct Init {
    /// The folder, which is created if need be [default: the current one]
    dir: Option<PathBuf>,
    /// Guard this coding agent in the folder: write a starter registry, its test and the agent's settings
    #[arg(long = "for", value_enum, value_name = "HOST")]
    host: Option<Host>,
}

impl Verb for Init {
    const NAME: &str = "init";
    const ABOUT: &str =
        "Write a starter: a small model with a call that meets it, or a guard for a coding agent";
    const EXAMPLES: &str = "aontu init starter && sh starter/check.sh\naontu init --for claude-code";

    fn run(self) -> Outcome {
        let folder = self.dir.unwrap_or_default();
        if let Some(host) = self.host {
            return guard_agent(host, &folder);
        }
        let files = FILES.map(|(name, text)| (folder.join(name), text));
        if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            return Err(Reply::usage(format!("{} already exists, so nothing was written", path.display())));
        }
        fs::create_dir_all(&folder).map_err(|error| FileError::Write(folder.clone(), error))?;
        let mut report = String::new();
        for (path, text) in &files {
            create(path, text).map_err(|error| FileError::Write(path.clone(), error))?;
            report += &format!("{}\n", path.display());
        }
        Ok(Reply::line(
            report
                + "\nRun check.sh, then change data.aon until it is refused. `aontu help language` has the rest.",
        ))
    }
}

/// What is there already is kept, so that it can be run again.
fn guard_agent(host: Host, folder: &Path) -> Outcome {
    let [registry, trace] = ["aon", "jsonl"].map(|extension| format!(".aontu/{}.{extension}", host.name()));
    let project =
        std::path::absolute(folder.join(".")).map_err(|error| FileError::Read(folder.into(), error))?;
    let settings = folder.join(host.settings_file());
    let old = match aontu_files::read_text(&settings) {
        Err(error) if error.is_not_found() => String::new(),
        text => text?,
    };
    let new =
        host.with_hooks(&old, &own_name(), project.components().as_path(), &registry).map_err(|cause| {
            Reply::usage(format!("{} cannot be merged, so nothing was written: {cause}", settings.display()))
        })?;
    let (registry, trace, mut report) = (folder.join(registry), folder.join(trace), String::new());
    for (path, text, is_kept) in [
        (&registry, starter::registry(host), registry.symlink_metadata().is_ok()),
        (&trace, starter::trace(host), trace.symlink_metadata().is_ok()),
        (&settings, new.clone(), new == old),
    ] {
        if !is_kept {
            path.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .map_err(|error| FileError::Write(path.clone(), error))?;
            aontu_files::write_atomically(path, text.as_bytes())?;
        }
        report += &format!("{} {}\n", if is_kept { "kept" } else { "wrote" }, path.display());
    }
    report += &format!(
        "\nRead the registry, and test your edits with `aontu replay {} {}`.",
        registry.display(),
        trace.display()
    );
    if host == Host::Codex {
        report += "\nCodex skips a new hook until you trust it with /hooks.";
    }
    Ok(Reply::line(report))
}

/// `aontu`, unless a shell would not find it.
fn own_name() -> String {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let is_found = std::env::split_paths(&search).any(|folder| folder.join("aontu").is_file());
    let own = std::env::current_exe().ok().and_then(|path| path.to_str().map(String::from));
    own.filter(|_| !is_found).unwrap_or_else(|| "aontu".to_owned())
}

fn create(path: &Path, text: &str) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if text.starts_with("#!") {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    }
    options.write(true).create_new(true).open(path)?.write_all(text.as_bytes())
}
