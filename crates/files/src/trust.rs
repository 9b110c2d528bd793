//! Which files a document may include.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use aontu_eval::Source;

use crate::{FileError, FileLoader};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    /// Any file.
    #[default]
    System,
    /// No include at all.
    None,
    /// Files below the entry file's folder.
    EntryFolder,
    /// Files below any of these folders.
    Under(Vec<PathBuf>),
}

/// How a document's includes are read.
#[derive(Clone, Debug, Default)]
pub struct Includes {
    pub trust: Trust,
    /// Extensions whose files are included as one string, in any letter case, with or without the dot.
    pub text_extensions: Vec<String>,
}

impl Includes {
    /// Reads an entry file, or standard input for `-`, and gives the loader for its includes. The
    /// loader's snapshot covers the entry too.
    pub fn open(&self, entry: &Path) -> Result<(Source, FileLoader), FileError> {
        let mut loader = FileLoader::new(self, entry);
        Ok((loader.read_entry(entry)?, loader))
    }

    pub(crate) fn is_text(&self, extension: &str) -> bool {
        self.text_extensions
            .iter()
            .any(|text| text.trim().trim_start_matches('.').eq_ignore_ascii_case(extension))
    }
}

impl Trust {
    /// Confines includes to the folders that hold these files.
    pub fn beside(files: &[&Path]) -> Trust {
        Trust::Under(files.iter().map(|file| folder_of(file).into()).collect())
    }

    /// The real paths of the folders that includes must stay in, or `None` when they may be anywhere.
    /// A folder that does not exist holds nothing.
    pub(crate) fn roots(&self, entry: &Path) -> Option<Vec<PathBuf>> {
        match self {
            Trust::System => None,
            Trust::None => Some(Vec::new()),
            Trust::EntryFolder => Trust::beside(&[entry]).roots(entry),
            Trust::Under(folders) => {
                Some(folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect())
            }
        }
    }
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Reads the value of `--trust`.
impl FromStr for Trust {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Trust, Self::Err> {
        match (text, text.strip_prefix("root:")) {
            ("system", _) => Ok(Trust::System),
            ("none", _) => Ok(Trust::None),
            ("root", _) => Ok(Trust::EntryFolder),
            (_, Some(folder)) if !folder.is_empty() => Ok(Trust::Under(vec![folder.into()])),
            _ => Err("expected system, none, root or root:DIR"),
        }
    }
}
