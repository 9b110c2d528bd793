//! Where a walk is in the data. The path is linked through the call stack, and written only for a finding.

use std::fmt::Write;

use aontu_data::Item;
use aontu_eval::Step;

use super::Scope;
use crate::report::excerpt;

#[derive(Clone, Copy, Debug)]
pub enum Crumb<'p> {
    Key(&'p str),
    Index(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Place<'p> {
    /// What was sent here or, where nothing was, the container that lacks it.
    pub item: Item<'p>,
    pub absent: bool,
    /// The key may be left out.
    pub optional: bool,
    pub scope: Scope<'p, 'p>,
    parent: Option<(&'p Place<'p>, Crumb<'p>)>,
    /// In a copy, which has no place in the sender's text: what the copy stands for.
    original: Option<&'p Place<'p>>,
}

/// The members of a map or a list, in source order.
#[inline]
pub fn members(item: Item<'_>) -> impl Iterator<Item = (Crumb<'_>, Item<'_>)> {
    let entries = item.entries().map(|(key, value)| (Crumb::Key(key), value));
    entries.chain(item.items().enumerate().map(|(index, value)| (Crumb::Index(index), value)))
}

impl Crumb<'_> {
    /// Appends a dot and the step. A very long key is cut.
    pub fn write(self, out: &mut String) {
        _ = match self {
            Crumb::Index(index) => write!(out, ".{index}"),
            Crumb::Key(key) if key.len() > excerpt::DATA => write!(out, ".{}", excerpt::quoted(key)),
            Crumb::Key(key)
                if !key.is_empty()
                    && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') =>
            {
                return out.extend([".", key]);
            }
            Crumb::Key(key) => write!(out, ".{}", Step::from(key)),
        };
    }
}

impl<'p> Place<'p> {
    pub fn root(item: Item<'p>) -> Place<'p> {
        Place::new(item, Scope::default())
    }

    /// The root of a trial.
    #[inline]
    pub fn new(item: Item<'p>, scope: Scope<'p, 'p>) -> Place<'p> {
        Place { item, absent: false, optional: false, scope, parent: None, original: None }
    }

    #[inline]
    pub fn member(&'p self, crumb: Crumb<'p>, item: Item<'p>) -> Place<'p> {
        Place { item, absent: false, optional: false, parent: Some((self, crumb)), ..*self }
    }

    #[inline]
    pub fn within(self, scope: Scope<'p, 'p>) -> Place<'p> {
        Place { scope, ..self }
    }

    /// The place that a finding points at.
    pub fn shown(&self) -> &Place<'p> {
        self.original.unwrap_or(self)
    }

    pub fn absent_member(&'p self, crumb: Crumb<'p>) -> Place<'p> {
        Place { absent: true, ..self.member(crumb, self.item) }
    }

    /// The same place, with what stands there once it is filled.
    pub fn holding(&'p self, item: Item<'p>) -> Place<'p> {
        Place { item, absent: false, original: Some(self.shown()), ..*self }
    }

    pub fn crumb(&self) -> Option<Crumb<'p>> {
        self.parent.map(|(_, crumb)| crumb)
    }

    pub fn path(&self) -> String {
        let mut path = String::with_capacity(64);
        path.push('$');
        self.write_steps(&mut path, |_| true);
        path
    }

    /// Appends the steps of the last places on the way here that are all `wanted`.
    pub fn write_steps(&self, out: &mut String, wanted: impl Fn(&Place<'_>) -> bool) {
        let way = std::iter::successors(Some(self), |place| place.parent.map(|(parent, _)| parent));
        let crumbs: smallvec::SmallVec<[_; 8]> =
            way.take_while(|place| wanted(place)).filter_map(Place::crumb).collect();
        crumbs.iter().rev().for_each(|crumb| crumb.write(out));
    }
}
