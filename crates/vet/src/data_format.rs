//! How a data file is read. Only a name or an explicit choice makes it language text.

use std::path::Path;
use std::str::FromStr;

use aontu_data::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataFormat {
    /// One inert document.
    Document(Format),
    /// A JSON record on each line.
    Lines,
    Language,
}

impl DataFormat {
    /// By extension, in any letter case. Anything unknown is strict JSON.
    pub fn of_file(path: &Path) -> DataFormat {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        extension.parse().unwrap_or(DataFormat::Document(Format::Json))
    }
}

impl FromStr for DataFormat {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<DataFormat, Self::Err> {
        match name {
            "json" => Ok(DataFormat::Document(Format::Json)),
            "yaml" | "yml" => Ok(DataFormat::Document(Format::Yaml)),
            "toml" => Ok(DataFormat::Document(Format::Toml)),
            "jsonl" | "ndjson" => Ok(DataFormat::Lines),
            "aon" | "aontu" => Ok(DataFormat::Language),
            _ => Err("expected json, jsonl, yaml, toml or aon"),
        }
    }
}
