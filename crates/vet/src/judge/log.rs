//! The findings of one document. Only those that come first are built, so a million mistakes cost no memory.

use aontu_data::{Item, position};
use aontu_eval::{Class, Code, Site, Sources, Value};

use super::describe;
use crate::report::excerpt;
use crate::shared::Place;
use crate::{Finding, FindingSite, Origin, Position, Role, Severity};

/// A cause may itself have a cause, but no more than this.
const MAX_ASIDES: u8 = 2;

/// What is particular to one finding.
#[derive(Debug, Default)]
pub struct Remark {
    pub repair: String,
    /// With this, the finding also shows the actual value.
    pub expected: Option<String>,
    pub note: Option<String>,
    pub detail: Option<String>,
    /// Makes the finding a warning with this message.
    pub warning: Option<String>,
    /// The part of the schema to point at, and its canon, where that is not the whole value.
    pub site: Option<(Site, String)>,
    /// The data path that the mistake comes down to. If a conflict is logged there, this says nothing new.
    pub because_of: Option<String>,
    /// It may only follow from a mistake elsewhere, so it is dropped if there is one.
    pub is_secondary: bool,
    /// The repair has nothing but what the schema and the sender wrote, whatever the rule reads.
    pub is_public: bool,
}

/// Why an alternative or a condition is not met.
#[derive(Debug)]
pub struct Cause {
    pub data_path: String,
    pub repair: String,
    pub is_missing: bool,
    pub is_public: bool,
    pub code: Code,
    pub note: Option<String>,
    pub expected: Option<String>,
}

/// Findings sort by file, offset and code. One about something absent goes by its place in the schema.
pub type Rank<'l> = (&'l str, usize, &'static str, u64);

struct Entry<'l> {
    rank: Rank<'l>,
    /// Where in the data the first site is. Rows are counted at the end, in one pass.
    offset: Option<usize>,
    finding: Finding,
    is_secondary: bool,
    is_public: bool,
}

pub struct Log<'l> {
    sources: &'l Sources,
    anchor: &'l str,
    origin: Origin<'l>,
    limit: usize,
    entries: Vec<Entry<'l>>,
    /// Nothing that ranks after this will be kept.
    cutoff: Option<Rank<'l>>,
    offered: u64,
    dropped: bool,
    /// An error is logged that does not merely wait for another to be mended.
    has_cause: bool,
    asides: u8,
}

/// A data site, but for its position.
pub fn data_site(file: &str, item: Item<'_>) -> FindingSite {
    let src = excerpt::token(item.raw()).into();
    FindingSite { role: Role::Data, file: file.into(), position: None, src, value: excerpt::item(item) }
}

impl<'l> Log<'l> {
    /// `anchor` is a `Path` as it prints.
    pub fn new(sources: &'l Sources, anchor: &'l str, origin: Origin<'l>, limit: usize) -> Log<'l> {
        Log {
            sources,
            anchor,
            origin,
            limit,
            entries: Vec::new(),
            cutoff: None,
            offered: 0,
            dropped: false,
            has_cause: false,
            asides: 0,
        }
    }

    /// A log that keeps only the first cause of something that is being reported in this one.
    pub(super) fn aside(&self) -> Option<Log<'l>> {
        (self.asides < MAX_ASIDES)
            .then(|| Log { asides: self.asides + 1, ..Log::new(self.sources, self.anchor, self.origin, 1) })
    }

    /// One for the first finding of a private rule, however deep that lies.
    pub(super) fn private_aside(&self) -> Log<'l> {
        Log { asides: self.asides.max(1), ..Log::new(self.sources, self.anchor, self.origin, 1) }
    }

    pub(super) fn is_aside(&self) -> bool {
        self.asides > 0
    }

    pub(super) fn into_cause(self) -> Option<Cause> {
        let Entry { finding, is_public, .. } = self.entries.into_iter().next()?;
        Some(Cause {
            is_public,
            is_missing: finding.is_missing(),
            data_path: finding.data_path?,
            repair: finding.repair?,
            code: finding.code,
            note: finding.note,
            expected: finding.expected,
        })
    }

    /// False once findings are only counted.
    pub(super) fn has_room(&self) -> bool {
        self.limit > 0 && self.offered < 16 * self.limit.min(1 << 20) as u64
    }

    /// The rank of a finding, if it is worth building.
    pub(super) fn admit(&mut self, code: Code, site: Site, place: &Place<'_>) -> Option<Rank<'l>> {
        if self.is_aside() {
            return (self.entries.is_empty() && code != Code::Deprecated).then_some(("", 0, "", 0));
        }
        if code == Code::Conjunct && self.has_cause {
            return None;
        }
        self.offered += 1;
        let place = place.shown();
        let location = if place.absent && self.limit > 0 { self.sources.locate(site) } else { None };
        let (file, offset) = location
            .map_or((self.origin.name, place.item.span().start), |at| (&at.file.name, at.range.start));
        let rank = (file, offset, code.name(), self.offered);
        let wanted = self.limit > 0 && self.cutoff.is_none_or(|cutoff| rank < cutoff);
        self.dropped |= !wanted;
        wanted.then_some(rank)
    }

    pub(super) fn push(
        &mut self,
        rank: Rank<'l>,
        code: Code,
        value: &Value,
        place: &Place<'_>,
        remark: Remark,
    ) -> bool {
        let Remark { is_secondary, is_public, .. } = remark;
        if (is_secondary && self.has_cause)
            || remark.because_of.is_some_and(|path| self.has_conflict_at(&path))
        {
            return false;
        }
        if !self.has_cause && !is_secondary && remark.warning.is_none() {
            self.has_cause = true;
            self.entries.retain(|entry| !entry.is_secondary);
        }
        let (data_path, is_optional, place) = (place.path(), place.optional, place.shown());
        let mut finding = Finding::new(code, [self.anchor, &data_path[1..]].concat());
        let data = if place.absent {
            let src = place.item.raw().chars().take(1).collect();
            FindingSite {
                role: Role::Data,
                file: self.origin.name.into(),
                position: None,
                src,
                value: String::new(),
            }
        } else {
            data_site(self.origin.name, place.item)
        };
        let (site, canon) = remark.site.unwrap_or_else(|| (value.site, describe::canon(value)));
        finding.actual = (remark.expected.is_some() && !place.absent).then(|| data.value.clone());
        finding.expected = remark.expected.map(|canon| excerpt::cut(canon, excerpt::SCHEMA));
        finding.sites = Vec::with_capacity(2);
        finding.sites.push(data);
        finding
            .sites
            .extend((site != Site::NONE).then(|| FindingSite::new(Role::Schema, self.sources, site, canon)));
        let mut repair = excerpt::cut(remark.repair, excerpt::SCHEMA);
        if let Some(message) = remark.warning {
            (finding.severity, finding.message) = (Severity::Warning, message);
        } else if is_optional {
            repair.push_str(" The key is optional: leave it out if you have no such value.");
        }
        let finding = Finding {
            data_path: Some(data_path),
            repair: Some(repair),
            note: remark.note,
            detail: remark.detail,
            ..finding
        };
        self.keep(Entry { rank, offset: Some(place.item.span().start), finding, is_secondary, is_public });
        true
    }

    /// Looks at the latest findings only: those of a container's members come just before its own.
    fn has_conflict_at(&self, data_path: &str) -> bool {
        let mut latest = self.entries.iter().rev().take(64).map(|entry| &entry.finding);
        latest.any(|finding| {
            finding.code.class() == Class::Conflict && finding.data_path.as_deref() == Some(data_path)
        })
    }

    /// Adds a warning about the schema alone.
    pub fn push_standing(&mut self, site: Site, finding: &Finding) {
        let (file, offset) = self.sources.locate(site).map_or(("", 0), |at| (&at.file.name, at.range.start));
        self.keep(Entry {
            rank: (file, offset, finding.code.name(), 0),
            offset: None,
            finding: finding.clone(),
            is_secondary: false,
            is_public: false,
        });
    }

    fn keep(&mut self, entry: Entry<'l>) {
        self.entries.push(entry);
        if self.entries.len() / 2 >= self.limit.max(1) {
            self.trim();
            self.cutoff = self.entries.last().map(|entry| entry.rank);
        }
    }

    fn trim(&mut self) {
        self.entries.sort_by_key(|entry| entry.rank);
        self.dropped |= self.entries.len() > self.limit;
        self.entries.truncate(self.limit);
    }

    /// The findings in order, and whether there were more. `source` is the text of the data.
    pub fn finish(mut self, source: &str) -> (Vec<Finding>, bool) {
        self.trim();
        let mut placed: Vec<_> = self
            .entries
            .iter_mut()
            .filter_map(|entry| Some((entry.offset?, entry.finding.sites.first_mut()?)))
            .collect();
        placed.sort_by_key(|(offset, _)| *offset);
        let (mut counted, mut at) = (0, Position { row: self.origin.first_row, col: 1 });
        for (offset, site) in placed {
            at = match position(source.as_bytes().get(counted..).unwrap_or_default(), offset - counted) {
                (1, col) => Position { col: at.col + col - 1, ..at },
                (row, col) => Position { row: at.row + row - 1, col },
            };
            (counted, site.position) = (offset, Some(at));
        }
        (self.entries.into_iter().map(|entry| entry.finding).collect(), self.dropped)
    }
}
