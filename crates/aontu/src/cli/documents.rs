//! The include flags that every verb shares, and loading a document under them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aontu_analysis::Document;
use aontu_eval::Model;
use aontu_files::{Includes, Trust};

use super::reply::Reply;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Includes")]
pub struct IncludeFlags {
    /// What may be included: system (any file), none, root (below the document's folder) or root:DIR
    #[arg(long, value_name = "TRUST")]
    trust: Option<Trust>,
    /// The same as --trust root:DIR
    #[arg(long, value_name = "DIR", conflicts_with = "trust")]
    include_root: Option<PathBuf>,
    /// Include files with these extensions as one string
    #[arg(long, value_name = "EXT,...", value_delimiter = ',')]
    text_ext: Vec<String>,
}

impl IncludeFlags {
    /// The trust that the user asked for, if any.
    pub fn trust(&self) -> Option<Trust> {
        self.include_root.clone().map(|root| Trust::Under(vec![root])).or_else(|| self.trust.clone())
    }

    pub fn includes(&self) -> Includes {
        Includes { trust: self.trust().unwrap_or_default(), text_extensions: self.text_ext.clone() }
    }

    /// For language text that is given as data: unless the user says otherwise, it may include only from
    /// its own folder and the schema's.
    pub fn includes_for_data(&self, schema: &Path, data: &Path) -> Includes {
        Includes { trust: self.trust().unwrap_or_else(|| Trust::beside(&[schema, data])), ..self.includes() }
    }

    /// Evaluates the file, or standard input for `-`. Only a file that cannot be read is an `Err`.
    pub fn load(&self, file: &Path) -> Result<&'static Document, Reply> {
        let (source, mut loader) = self.includes().open(file)?;
        Ok(keep(Model::load(source, &mut loader).map(Arc::new)))
    }

    /// `load`, for a document that data will be judged against.
    pub fn load_schema(&self, file: &Path) -> Result<&'static Document, Reply> {
        let (source, mut loader) = self.includes().open(file)?;
        Ok(keep(Model::load_schema(source, &mut loader).map(Arc::new)))
    }
}

/// The revision, if an old version is named as `git#REV`.
pub fn revision(name: &Path) -> Option<&str> {
    name.to_str()?.strip_prefix("git#")
}

/// Keeps a value until the process ends, which frees it far sooner than dropping it would.
pub fn keep<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
