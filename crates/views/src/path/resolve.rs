//! Where a path leads: as text, and with the links on the disk followed.

use std::cell::{Cell, RefCell};
use std::io::ErrorKind;
use std::rc::Rc;

use foldhash::HashMap;

use crate::{Unknown, unknown_if};

const LONGEST: usize = 4096;
const MOST_LINKS: usize = 40;

/// What paths are read against.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ground<'g> {
    pub cwd: Option<&'g str>,
    /// Present where the tool shares this file system.
    pub disk: Option<&'g Disk>,
}

/// Where a relative path starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Start {
    #[default]
    Cwd,
    /// Where `cd` has gone. If that is relative, it starts at the working directory.
    Folder(Rc<str>),
    Unknown,
}

/// The file system, for the length of one decision: each name is looked at once.
#[derive(Debug, Default)]
pub struct Disk {
    links: RefCell<HashMap<String, Option<Rc<str>>>>,
    /// A policy asks about one path several times.
    readings: RefCell<HashMap<String, Read>>,
    /// How many files and folders have been searched.
    pub(super) searched: Cell<usize>,
}

/// A path's readings, from the place where it last started.
#[derive(Debug)]
struct Read {
    cwd: Option<String>,
    start: Start,
    readings: Rc<[Resolved]>,
}

/// A path with no `.`, `..` or `//` inside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// How many levels above an unknown working directory it starts, or `None` at the root.
    pub up: Option<usize>,
    /// A slash and a name for each step.
    pub steps: String,
}

impl Start {
    /// `path` as it would be written from the working directory.
    pub(crate) fn join(&self, path: &str) -> Result<String, Unknown> {
        match self {
            _ if path.starts_with('/') => Ok(path.to_owned()),
            Start::Cwd => Ok(path.to_owned()),
            Start::Folder(folder) => Ok([folder, "/", path].concat()),
            Start::Unknown => {
                Err(Unknown("the path is relative, and the folder that it starts in is not certain"))
            }
        }
    }
}

impl Ground<'_> {
    fn join(self, path: String) -> String {
        match self.cwd {
            Some(cwd) if !path.starts_with('/') && !cwd.is_empty() => [cwd, "/", &path].concat(),
            _ => path,
        }
    }

    /// The path to ask the disk about. A shell's `cd` resolves `..` as text.
    pub(crate) fn on_disk(self, path: &str, start: &Start) -> Result<String, Unknown> {
        if path.starts_with('/') {
            return Ok(path.to_owned());
        }
        Ok([&as_text(&absolute(self.join(start.join(".")?))?).steps, "/", path].concat())
    }

    /// Every place that some tool takes the path for: first the text's own, then any that links lead to.
    pub(super) fn readings(self, path: &str, start: &Start) -> Result<Rc<[Resolved]>, Unknown> {
        if let Some(disk) = self.disk
            && let Some(known) = disk.readings.borrow().get(path)
            && (known.cwd.as_deref(), &known.start) == (self.cwd, start)
        {
            return Ok(known.readings.clone());
        }
        check(path)?;
        let written = self.join(start.join(path)?);
        let Some(disk) = self.disk else { return Ok(Rc::new([as_text(&written)])) };
        let mut readings = vec![as_text(&written)];
        let mut ways = vec![absolute(written)?];
        if ways[0].contains("..") {
            // Some tools resolve `..` before the system sees it.
            ways.extend([as_text(&ways[0]).steps, self.on_disk(path, start)?]);
        }
        for way in ways {
            // What removes or renames a link does not follow it.
            let (link, target) = disk.follow(&way)?;
            for steps in link.into_iter().chain([target]) {
                let reading = Resolved { up: None, steps };
                if !readings.contains(&reading) {
                    readings.push(reading);
                }
            }
        }
        let (cwd, readings) = (self.cwd.map(str::to_owned), Rc::<[_]>::from(readings));
        let read = Read { cwd, start: start.clone(), readings: readings.clone() };
        disk.readings.borrow_mut().insert(path.to_owned(), read);
        Ok(readings)
    }
}

pub(super) fn check(path: &str) -> Result<(), Unknown> {
    unknown_if(path.is_empty(), "the path is empty")?;
    unknown_if(path.len() > LONGEST, "the path is longer than 4,096 bytes")?;
    unknown_if(path.starts_with('~'), "the path starts with `~`, which only some tools expand")?;
    unknown_if(path.contains(['\0', '\\']), "the path holds a NUL or a backslash")?;
    let is_drive = matches!(path.as_bytes(), [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
    let is_uri = path.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("file:/"));
    unknown_if(is_drive || is_uri, "the path starts with a drive or `file:`")
}

/// A tool that a door starts has the door's own working directory.
fn absolute(path: String) -> Result<String, Unknown> {
    if path.starts_with('/') {
        return Ok(path);
    }
    let own = std::env::current_dir().ok().and_then(|own| own.into_os_string().into_string().ok());
    Ok(own.ok_or(Unknown("the working directory cannot be read"))? + "/" + &path)
}

fn as_text(path: &str) -> Resolved {
    let mut resolved =
        Resolved { up: (!path.starts_with('/')).then_some(0), steps: String::with_capacity(path.len() + 1) };
    for step in names(path) {
        match step {
            ".." if resolved.steps.is_empty() => resolved.up = resolved.up.map(|up| up + 1),
            ".." => climb(&mut resolved.steps),
            name => resolved.steps.extend(["/", name]),
        }
    }
    resolved
}

/// A path's steps. Names are too short for a search by `memchr` to pay.
pub(super) fn names(mut path: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        while !path.is_empty() {
            let (name, rest) =
                path.split_at(path.bytes().position(|byte| byte == b'/').unwrap_or(path.len()));
            path = rest.get(1..).unwrap_or_default();
            if !matches!(name, "" | ".") {
                return Some(name);
            }
        }
        None
    })
}

fn climb(steps: &mut String) {
    steps.truncate(steps.rfind('/').unwrap_or(0));
}

impl Disk {
    /// Where an absolute path leads, and before that the link that its last step names, if it names one.
    fn follow(&self, path: &str) -> Result<(Option<String>, String), Unknown> {
        let mut steps = String::with_capacity(path.len());
        let link = self.walk(&mut steps, path, &mut 0)?;
        Ok((link, steps))
    }

    fn walk(&self, steps: &mut String, path: &str, links: &mut usize) -> Result<Option<String>, Unknown> {
        if path.starts_with('/') {
            steps.clear();
        }
        let mut last_link = None;
        for step in names(path) {
            last_link = None;
            if step == ".." {
                climb(steps);
                continue;
            }
            steps.extend(["/", step]);
            if let Some(target) = self.link(steps)? {
                *links += 1;
                unknown_if(*links > MOST_LINKS, "the path's symbolic links go round in a circle")?;
                unknown_if(steps.starts_with("/proc/"), "the path leads to another place for each process")?;
                last_link = Some(steps.clone());
                climb(steps);
                self.walk(steps, &target, links)?;
            }
        }
        Ok(last_link)
    }

    fn link(&self, path: &str) -> Result<Option<Rc<str>>, Unknown> {
        const UNREADABLE: Unknown = Unknown("a folder or link on the path cannot be read");
        if let Some(known) = self.links.borrow().get(path) {
            return Ok(known.clone());
        }
        let target = match std::fs::read_link(path).map_err(|error| error.kind()) {
            Ok(target) => Some(target.to_str().ok_or(UNREADABLE)?.into()),
            Err(ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            // No file has so long a name, but a file may lie too deep to be asked about.
            Err(ErrorKind::InvalidFilename) if path.len() < 1024 => None,
            Err(_) => return Err(UNREADABLE),
        };
        self.links.borrow_mut().insert(path.to_owned(), target.clone());
        Ok(target)
    }
}
