//! Paths: whether one is in a folder, matches a pattern, or holds something that does.

mod pattern;
mod resolve;

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::rc::Rc;

use pattern::{Case, Step};
pub use resolve::{Disk, Ground, Start};
use resolve::{Resolved, names};

use crate::{Unknown, any, unknown_if};

/// The most files and folders that are searched for one decision.
const MOST_ENTRIES: usize = 100_000;

/// A set of paths.
#[derive(Clone, Debug, Default)]
pub struct Places {
    included: Vec<Place>,
    excluded: Vec<Place>,
}

#[derive(Clone, Debug)]
struct Place {
    /// Where it starts. A pattern that starts with `**` starts anywhere.
    folder: Option<String>,
    /// What follows that, or `None` for the folder and all in it.
    steps: Option<Vec<Step>>,
    /// Whether the steps are written in ASCII.
    is_ascii: bool,
}

/// Places, and the readings of each folder that they have, in their order.
struct Located<'p> {
    places: &'p [Place],
    folders: Vec<Rc<[Resolved]>>,
}

/// `Places` on some ground.
struct Map<'p> {
    included: Located<'p>,
    excluded: Located<'p>,
    ground: Ground<'p>,
}

impl Places {
    /// The folders, and all that is in them. The error says what is wrong with one.
    pub fn folders<'t>(folders: impl IntoIterator<Item = &'t str>) -> Result<Places, String> {
        let place = |folder: &str| {
            resolve::check(folder).map_err(|why| format!("{folder:?} is no folder: {why}"))?;
            Ok(Place { folder: Some(folder.to_owned()), steps: None, is_ascii: true })
        };
        Ok(Places {
            included: folders.into_iter().map(place).collect::<Result<_, String>>()?,
            excluded: Vec::new(),
        })
    }

    /// What matches one of the patterns, and none of those that start with `!`.
    pub fn patterns<'t>(patterns: impl IntoIterator<Item = &'t str>) -> Result<Places, String> {
        let mut places = Places::default();
        for written in patterns {
            let (list, text) = match written.strip_prefix('!') {
                Some(text) => (&mut places.excluded, text),
                None => (&mut places.included, written),
            };
            let fault = |why: &str| format!("the pattern {written:?} {why}");
            resolve::check(text).map_err(|why| fault(&format!("cannot be read: {why}")))?;
            for text in crate::shell::braces(text).map_err(|_| fault("has braces that cannot be read"))? {
                list.push(Place::pattern(&text).map_err(fault)?);
            }
        }
        if places.included.is_empty() && !places.excluded.is_empty() {
            return Err(
                "a pattern that starts with `!` only takes away from the others; add \"**\"".to_owned()
            );
        }
        Ok(places)
    }

    pub fn admits(&self, path: &str, start: &Start, ground: Ground<'_>) -> Result<bool, Unknown> {
        self.on(ground)?.admits(path, start)
    }

    /// Whether the path is one of these, or a folder with one in it at any depth. A link inside counts as its
    /// target too. A folder inside is not searched if it is a link, or is excluded.
    pub fn is_held_by(&self, path: &str, start: &Start, ground: Ground<'_>) -> Result<bool, Unknown> {
        let map = self.on(ground)?;
        let search = std::iter::once_with(|| {
            let disk = ground
                .disk
                .ok_or(Unknown("what a folder holds is known only where the file system is shared"))?;
            let readings = ground.readings(path, start)?;
            any(readings
                .iter()
                .filter(|reading| reading.up.is_none())
                .map(|folder| map.search(folder.clone(), disk)))
        });
        any(std::iter::once(map.admits(path, start)).chain(search))
    }

    fn on<'p>(&'p self, ground: Ground<'p>) -> Result<Map<'p>, Unknown> {
        let all = |places: &'p [Place]| {
            let folders = places.iter().filter_map(|place| place.folder.as_deref());
            let folders = folders.map(|folder| ground.readings(folder, &Start::Cwd));
            Ok(Located { places, folders: folders.collect::<Result<_, _>>()? })
        };
        Ok(Map { included: all(&self.included)?, excluded: all(&self.excluded)?, ground })
    }
}

impl Map<'_> {
    fn admits(&self, path: &str, start: &Start) -> Result<bool, Unknown> {
        let readings = self.ground.readings(path, start)?;
        let mut answers = readings.iter().map(|reading| self.has(reading));
        let first = answers.next().unwrap_or(Ok(false))?;
        for answer in answers {
            unknown_if(answer? != first, "a symbolic link takes the path to another place")?;
        }
        Ok(first)
    }

    fn has(&self, path: &Resolved) -> Result<bool, Unknown> {
        match is_among(&self.included, path) {
            Ok(false) => Ok(false),
            included => match is_among(&self.excluded, path)? {
                true => Ok(false),
                false => included,
            },
        }
    }

    fn search(&self, folder: Resolved, disk: &Disk) -> Result<bool, Unknown> {
        const UNREADABLE: Unknown = Unknown("a folder in it cannot be read");
        let (mut folders, mut so_far) = (std::collections::VecDeque::from([folder]), Ok(false));
        while let Some(folder) = folders.pop_front() {
            let entries = match std::fs::read_dir([&folder.steps, "/"].concat()) {
                Ok(entries) => entries,
                Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    return Err(UNREADABLE);
                }
                _ => continue,
            };
            for entry in entries {
                disk.searched.update(|searched| searched + 1);
                unknown_if(disk.searched.get() > MOST_ENTRIES, "the folder holds more than 100,000 files")?;
                let (name, kind) = entry
                    .and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))
                    .map_err(|_| UNREADABLE)?;
                let path = Resolved {
                    up: None,
                    steps: [&folder.steps, "/", name.to_str().ok_or(UNREADABLE)?].concat(),
                };
                let answer =
                    if kind.is_symlink() { self.admits(&path.steps, &Start::Cwd) } else { self.has(&path) };
                so_far = any([so_far, answer]);
                if so_far == Ok(true) {
                    return so_far;
                }
                if kind.is_dir() && is_among(&self.excluded, &path) != Ok(true) {
                    folders.push_back(path);
                }
            }
        }
        so_far
    }
}

fn is_among(Located { places, folders }: &Located<'_>, path: &Resolved) -> Result<bool, Unknown> {
    let (mut folders, is_ascii, split) = (folders.iter(), path.steps.is_ascii(), OnceCell::new());
    let own = || {
        split.get_or_init(|| {
            let mut own = Vec::with_capacity(16);
            own.extend(names(&path.steps));
            own
        })
    };
    any(places.iter().map(|place| {
        let Some(folders) = place.folder.as_ref().and_then(|_| folders.next()) else {
            return place.has(&[], own(), is_ascii);
        };
        let mut alike = folders.iter().filter(|folder| folder.up == path.up).peekable();
        if alike.peek().is_some() {
            return any(alike.map(|folder| match path.steps.strip_prefix(&folder.steps) {
                Some(rest) if place.steps.is_none() && (rest.is_empty() || rest.starts_with('/')) => Ok(true),
                _ => place.has(
                    &Vec::from_iter(names(&folder.steps)),
                    own(),
                    is_ascii && folder.steps.is_ascii(),
                ),
            }));
        }
        let is_above = |folder: &Resolved| {
            folder.steps.is_empty() && folder.up.is_none_or(|up| path.up.is_some_and(|own| own < up))
        };
        let is_surely_in = place.steps.is_none() && folders.iter().any(is_above);
        unknown_if(
            !is_surely_in,
            "where the path leads depends on the working directory, which is not known",
        )?;
        Ok(true)
    }))
}

impl Place {
    fn pattern(text: &str) -> Result<Place, &'static str> {
        let plain =
            text.split_inclusive(['/']).take_while(|step| !pattern::is_wild(step)).map(str::len).sum();
        let (folder, rest) = text.split_at(plain);
        let steps = names(rest).map(Step::new).collect::<Result<Vec<_>, _>>()?;
        let folder = match (folder, &steps[..]) {
            ("", [Step::Any, ..]) => None,
            ("", _) => Some(".".to_owned()),
            _ => Some(folder.to_owned()),
        };
        Ok(Place { folder, steps: Some(steps), is_ascii: rest.is_ascii() })
    }

    fn has(&self, folder: &[&str], names: &[&str], are_ascii: bool) -> Result<bool, Unknown> {
        let Some((start, rest)) = names.split_at_checked(folder.len()) else { return Ok(false) };
        let fits = |case| {
            folder.iter().zip(start).all(|(own, name)| pattern::is_same(own, name, case))
                && self.steps.as_ref().is_none_or(|steps| pattern::matches(steps, rest, case))
        };
        if !fits(if are_ascii && self.is_ascii { Case::IgnoredInAscii } else { Case::Ignored }) {
            return Ok(false);
        }
        unknown_if(!fits(Case::Exact), "the path matches only where letter case is ignored")?;
        if let Some([before @ .., Step::Any]) = self.steps.as_deref() {
            let is_inside = (0..rest.len()).any(|end| pattern::matches(before, &rest[..end], Case::Exact));
            unknown_if(!is_inside, "the path is the folder whose contents the pattern matches")?;
        }
        Ok(true)
    }
}
