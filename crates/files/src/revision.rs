//! A document and its includes as they stood in a git revision.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use aontu_eval::{LoadError, Loader, Source};

use crate::loader::{beside, no_includes, permit, tidy};
use crate::trust::folder_of;
use crate::{FileError, Includes, Trust};

/// Reads files from one commit, never from the working tree. It names them `git#REV:PATH`.
#[derive(Debug)]
pub struct RevisionLoader {
    includes: Includes,
    roots: Option<Vec<PathBuf>>,
    prefix: String,
    commit: String,
    /// The entry's folder as it was named, and its real path, where git runs.
    folder: PathBuf,
    real_folder: PathBuf,
}

/// What git holds under a name.
struct Object {
    id: String,
    kind: String,
    bytes: Vec<u8>,
}

impl RevisionLoader {
    /// The file at `entry` as it stood in `revision`, and the loader for its includes.
    pub fn open(
        includes: &Includes,
        revision: &str,
        entry: &Path,
    ) -> Result<(Source, RevisionLoader), FileError> {
        let prefix = format!("git#{revision}:");
        let name = format!("{prefix}{}", entry.display());
        let failed = |error: io::Error| FileError::Read(name.as_str().into(), error);
        let folder = folder_of(entry);
        let real_folder = folder.canonicalize().map_err(failed)?;
        let commit = object(&real_folder, &format!("{revision}^{{commit}}")).map_err(failed)?;
        let commit = commit.ok_or_else(|| failed(io::Error::other("git knows no such revision")))?.id;
        let roots = includes.trust.roots(entry);
        let loader = RevisionLoader {
            includes: includes.clone(),
            roots,
            prefix,
            commit,
            folder: folder.into(),
            real_folder,
        };
        let source = loader.read(Path::new(entry.file_name().unwrap_or_default())).map_err(failed)?;
        Ok((source.ok_or_else(|| failed(io::Error::other("the revision has no such file")))?, loader))
    }

    /// `path` is relative to the entry's folder.
    fn read(&self, path: &Path) -> io::Result<Option<Source>> {
        let found = file(&self.real_folder, &self.commit, path)?;
        let name = format!("{}{}", self.prefix, tidy(&self.folder.join(path)).display());
        let identity = format!("{}:{}", self.commit, tidy(&self.real_folder.join(path)).display());
        Ok(found.filter(|found| found.kind == "blob").map(|found| Source {
            name,
            identity,
            bytes: found.bytes,
        }))
    }

    /// The way from the entry's folder to an absolute path.
    fn relative(&self, path: &Path) -> PathBuf {
        let mut way = PathBuf::new();
        for ancestor in self.real_folder.ancestors() {
            match path.strip_prefix(ancestor) {
                Ok(rest) => return way.join(rest),
                Err(_) => way.push(".."),
            }
        }
        path.into()
    }
}

impl Loader for RevisionLoader {
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError> {
        if self.includes.trust == Trust::None {
            return Err(no_includes());
        }
        let unreadable = |error: io::Error| LoadError::Unreadable(error.to_string());
        let spelled = beside(from.strip_prefix(&self.prefix).unwrap_or(from), path);
        // The working tree may have lost the file's folder, so only what remains of the way is resolved.
        let resolve = |start: &Path| Some(start.canonicalize().ok()?.join(spelled.strip_prefix(start).ok()?));
        let real = match spelled.ancestors().skip(1).find_map(resolve) {
            Some(real) => real,
            None => std::env::current_dir().map_err(unreadable)?.join(&spelled),
        };
        let real = tidy(&real);
        permit(self.roots.as_deref(), &real, &spelled)?;
        self.read(&self.relative(&real)).map_err(unreadable)?.ok_or(LoadError::NotFound)
    }

    fn is_text(&self, extension: &str) -> bool {
        self.includes.is_text(extension)
    }
}

/// What a commit holds at a path from `folder`. A submodule is read at the commit that is recorded for it.
fn file(folder: &Path, commit: &str, path: &Path) -> io::Result<Option<Object>> {
    if let Some(found) = object(folder, &format!("{commit}:./{}", path.display()))? {
        return Ok(Some(found));
    }
    for inner in path.ancestors().skip(1).filter(|inner| inner.file_name().is_some()) {
        let entry = git(folder, &["ls-tree", commit, "--", &format!("./{}", inner.display())], "")?;
        let entry = String::from_utf8_lossy(&entry);
        let Some(recorded) = entry.strip_prefix("160000 commit ").and_then(|rest| rest.split('\t').next())
        else {
            continue;
        };
        let submodule = folder.join(inner);
        if !submodule.join(".git").exists() || object(&submodule, recorded)?.is_none() {
            let cause = format!(
                "the submodule {} lacks the commit {recorded}; check it out, or fetch it",
                inner.display()
            );
            return Err(io::Error::other(cause));
        }
        return file(&submodule, recorded, path.strip_prefix(inner).unwrap_or(path));
    }
    Ok(None)
}

/// The name goes to git as input, where nothing in it can be taken for an option.
fn object(folder: &Path, name: &str) -> io::Result<Option<Object>> {
    if name.contains(['\n', '\r', '\0']) {
        return Ok(None);
    }
    Ok(parse_object(&git(folder, &["cat-file", "--batch", "--follow-symlinks"], name)?))
}

fn git(folder: &Path, arguments: &[&str], line: &str) -> io::Result<Vec<u8>> {
    let mut git = Command::new("git");
    git.current_dir(folder).arg("--literal-pathspecs").args(arguments);
    // A git hook sets these for the folder that it started in, which need not be this one.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    let spawned = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| io::Error::other(format!("git does not start: {error}")))?;
    if let Some(mut input) = child.stdin.take() {
        // If git has already given up, its own message below says more than a broken pipe would.
        let _ = writeln!(input, "{line}");
    }
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    Ok(output.stdout)
}

/// Reads `ID KIND SIZE`, a newline and the content. Any other answer means that there is no such object.
fn parse_object(answer: &[u8]) -> Option<Object> {
    let (header, rest) = answer.split_at(answer.iter().position(|&byte| byte == b'\n')? + 1);
    let mut words = std::str::from_utf8(header).ok()?.split_whitespace();
    let (id, kind, size) = (words.next()?, words.next()?, words.next()?.parse().ok()?);
    Some(Object { id: id.into(), kind: kind.into(), bytes: rest.get(..size)?.to_vec() })
}
