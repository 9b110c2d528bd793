use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use aontu_files::FileError;

use crate::cli::Verb;
use crate::cli::reply::{Outcome, Reply};

const FILES: [(&str, &str); 3] = [
    ("model.aon", include_str!("../../../assets/starter/model.aon")),
    ("data.aon", include_str!("../../../assets/starter/data.aon")),
    ("check.sh", include_str!("../../../assets/starter/check.sh")),
];

#[derive(clap::Args)]
pub struct Init {
    /// The folder, which is created if need be [default: the current one]
    dir: Option<PathBuf>,
}

impl Verb for Init {
    const NAME: &str = "init";
    const ABOUT: &str = "Write a small model, a call that meets it and a script that checks them";
    const EXAMPLES: &str = "aontu init starter && sh starter/check.sh";

    fn run(self) -> Outcome {
        let folder = self.dir.unwrap_or_default();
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

fn create(path: &Path, text: &str) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if text.starts_with("#!") {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    }
    options.write(true).create_new(true).open(path)?.write_all(text.as_bytes())
}
