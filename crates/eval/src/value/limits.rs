//! The atoms that judge one value alone, in their normal form. Every judge of a value calls these.

use std::cmp::Ordering;
use std::sync::Arc;

use aontu_data::Decimal;

use crate::{Kind, Leaf, Number, Pattern, Scalar, Site, StringFormat, Text};

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    /// `neq`, sorted.
    pub excluded: Vec<(Scalar, Site)>,
    pub multiples: Vec<(Number, Site)>,
    pub patterns: Vec<(Pattern, Site)>,
    pub formats: Vec<(StringFormat, Site)>,
    /// What the number of code points or members must pass.
    pub length: Option<(Arc<Limits>, Site)>,
    /// `unique()` as `None`, then each `unique(key)`.
    pub unique: Vec<(Option<Text>, Site)>,
}

/// A number or a string.
#[derive(Clone, Debug)]
pub struct Bound {
    pub value: Scalar,
    pub strict: bool,
    pub site: Site,
}

/// The one atom that a value broke.
#[derive(Clone, Copy, Debug)]
pub enum Breach<'l> {
    /// The atoms are about another kind of value.
    Domain,
    Lower(&'l Bound),
    Upper(&'l Bound),
    Excluded(&'l Scalar, Site),
    Multiple(&'l Number, Site),
    Pattern(&'l Pattern, Site),
    Format(StringFormat, Site),
    Length {
        allowed: &'l Limits,
        actual: usize,
        site: Site,
    },
}

impl Breach<'_> {
    /// Where the atom was written.
    pub fn site(self) -> Option<Site> {
        match self {
            Breach::Domain => None,
            Breach::Lower(bound) | Breach::Upper(bound) => Some(bound.site),
            Breach::Excluded(_, site)
            | Breach::Multiple(_, site)
            | Breach::Pattern(_, site)
            | Breach::Format(_, site)
            | Breach::Length { site, .. } => Some(site),
        }
    }
}

impl Bound {
    /// `side` is how the value compares with the bound, turned so that `Greater` is the inside.
    fn holds(&self, side: Ordering) -> bool {
        side.is_gt() || (side.is_eq() && !self.strict)
    }
}

impl Limits {
    pub fn check_text(&self, text: &str) -> Result<(), Breach<'_>> {
        if !self.multiples.is_empty() || !self.unique.is_empty() {
            return Err(Breach::Domain);
        }
        self.check_order(|scalar| scalar.as_text().map(|other| text.cmp(other)), |_| true)?;
        if self.length.is_some() {
            self.check_length(text.chars().count())?;
        }
        if let Some((pattern, site)) = self.patterns.iter().find(|(pattern, _)| !pattern.is_match(text)) {
            return Err(Breach::Pattern(pattern, *site));
        }
        match self.formats.iter().find(|(format, _)| !format.admits(text)) {
            Some((format, site)) => Err(Breach::Format(*format, *site)),
            None => Ok(()),
        }
    }

    /// `leaf` is `Leaf::Data` for a number in inert data, which `neq` then compares by value alone.
    pub fn check_number(&self, value: &Decimal, leaf: Leaf) -> Result<(), Breach<'_>> {
        if !self.patterns.is_empty() || !self.formats.is_empty() || self.is_sized() {
            return Err(Breach::Domain);
        }
        self.check_order(
            |scalar| scalar.as_number().map(|other| value.cmp(other.value())),
            |scalar| scalar.as_number().is_some_and(|other| other.leaf().agrees(leaf)),
        )?;
        match self.multiples.iter().find(|(factor, _)| !value.is_multiple_of(factor.value())) {
            Some((factor, site)) => Err(Breach::Multiple(factor, *site)),
            None => Ok(()),
        }
    }

    /// For a map or a list with this many members. Uniqueness is the caller's to judge.
    pub fn check_container(&self, members: usize) -> Result<(), Breach<'_>> {
        match self.domain() {
            Some(_) => Err(Breach::Domain),
            None => self.check_length(members),
        }
    }

    pub fn check_scalar(&self, scalar: &Scalar) -> Result<(), Breach<'_>> {
        match scalar {
            Scalar::Text(text) | Scalar::Address(text) => self.check_text(text),
            Scalar::Number(number) => self.check_number(number.value(), number.leaf()),
            Scalar::Null | Scalar::Bool(_) => Err(Breach::Domain),
        }
    }

    /// For limits on a count: those of `length`, `nof` and `contains`.
    pub fn admits_count(&self, count: usize) -> bool {
        i64::try_from(count).is_ok_and(|count| self.check_number(&Decimal::from(count), Leaf::Data).is_ok())
    }

    /// The kind that the atoms imply: `Kind::Number` or `Kind::String`.
    pub fn domain(&self) -> Option<Kind> {
        self.domains().next()
    }

    /// The least and the greatest whole number within the bounds.
    pub fn whole_range(&self) -> (Option<Decimal>, Option<Decimal>) {
        let edge = |bound: &Option<Bound>, inward: i64| {
            let bound = bound.as_ref()?;
            let value = bound.value.as_number()?.value();
            let rounded = if inward > 0 { value.ceil() } else { value.floor() };
            if bound.strict && rounded == *value {
                rounded.checked_add(&Decimal::from(inward))
            } else {
                Some(rounded)
            }
        };
        (edge(&self.lower, 1), edge(&self.upper, -1))
    }

    /// What a container of addresses hands down to each of them.
    pub(crate) fn on_members(&self) -> Limits {
        Limits { length: None, unique: Vec::new(), ..self.clone() }
    }

    /// What it keeps for itself.
    pub(crate) fn on_container(&self) -> Option<Limits> {
        self.is_sized().then(|| Limits {
            length: self.length.clone(),
            unique: self.unique.clone(),
            ..Limits::default()
        })
    }

    pub(crate) fn is_sized(&self) -> bool {
        self.length.is_some() || !self.unique.is_empty()
    }

    fn domains(&self) -> impl Iterator<Item = Kind> {
        let textual = !self.patterns.is_empty() || !self.formats.is_empty();
        let bounds = self.lower.iter().chain(&self.upper).map(|bound| &bound.value);
        bounds
            .chain(self.excluded.iter().map(|(scalar, _)| scalar))
            .map(|scalar| if scalar.as_number().is_some() { Kind::Number } else { Kind::String })
            .chain(textual.then_some(Kind::String))
            .chain(self.multiples.first().map(|_| Kind::Number))
    }

    fn check_length(&self, actual: usize) -> Result<(), Breach<'_>> {
        match &self.length {
            Some((allowed, site)) if !allowed.admits_count(actual) => {
                Err(Breach::Length { allowed, actual, site: *site })
            }
            _ => Ok(()),
        }
    }

    fn check_order(
        &self,
        compare: impl Fn(&Scalar) -> Option<Ordering>,
        same_leaf: impl Fn(&Scalar) -> bool,
    ) -> Result<(), Breach<'_>> {
        let compare = |scalar: &Scalar| compare(scalar).ok_or(Breach::Domain);
        if let Some(bound) = &self.lower
            && !bound.holds(compare(&bound.value)?)
        {
            return Err(Breach::Lower(bound));
        }
        if let Some(bound) = &self.upper
            && !bound.holds(compare(&bound.value)?.reverse())
        {
            return Err(Breach::Upper(bound));
        }
        for (scalar, site) in &self.excluded {
            if compare(scalar)?.is_eq() && same_leaf(scalar) {
                return Err(Breach::Excluded(scalar, *site));
            }
        }
        Ok(())
    }

    /// Adds the atoms of `other`. False when bounds of two domains meet; `can_hold` finds the rest.
    pub(crate) fn tighten(&mut self, other: &Limits) -> bool {
        if let Some(mine) = self.domain()
            && let Some(theirs) = other.domain()
            && mine != theirs
        {
            return false;
        }
        tighten_bound(&mut self.lower, &other.lower, Ordering::Greater);
        tighten_bound(&mut self.upper, &other.upper, Ordering::Less);
        unite(&mut self.excluded, &other.excluded, Scalar::order);
        unite(&mut self.multiples, &other.multiples, |a, b| {
            (a.value(), a.leaf()).cmp(&(b.value(), b.leaf()))
        });
        unite(&mut self.patterns, &other.patterns, |a, b| a.source().cmp(b.source()));
        unite(&mut self.formats, &other.formats, |a, b| a.name().cmp(b.name()));
        unite(&mut self.unique, &other.unique, Ord::cmp);
        match (&mut self.length, &other.length) {
            (Some((mine, _)), Some((theirs, _))) => Arc::make_mut(mine).tighten(theirs),
            (mine @ None, theirs) => {
                mine.clone_from(theirs);
                true
            }
            (Some(_), None) => true,
        }
    }

    /// Whether some value of the kind might pass. Patterns are never compared with each other.
    pub(crate) fn can_hold(&self, kind: Kind) -> bool {
        let Some(kind) = self.domains().try_fold(kind, Kind::meet) else { return false };
        let fits = match kind {
            Kind::Top | Kind::Map | Kind::List => true,
            Kind::String | Kind::Address => self.unique.is_empty(),
            Kind::Null | Kind::Boolean => false,
            Kind::Number | Kind::Integer | Kind::Float | Kind::BigInteger | Kind::BigDecimal => {
                !self.is_sized()
            }
        };
        fits && self.has_room(kind)
            && self.length.as_ref().is_none_or(|(length, _)| length.has_room(Kind::Integer))
    }

    fn has_room(&self, kind: Kind) -> bool {
        let (Some(lower), Some(upper)) = (&self.lower, &self.upper) else { return true };
        let whole = |bound: &Bound| bound.value.as_number()?.to_i64();
        // Most bounds are far apart, with at least two whole numbers between them.
        if whole(lower).zip(whole(upper)).is_some_and(|(least, most)| most.saturating_sub(least) > 2) {
            return true;
        }
        let leaf = match kind {
            Kind::Integer => Leaf::Integer,
            Kind::BigInteger => Leaf::BigInteger,
            _ => {
                let side = upper.value.compare(&lower.value);
                return lower.holds(side) && upper.holds(side);
            }
        };
        match self.whole_range() {
            (Some(least), Some(greatest)) if least == greatest => self.check_number(&least, leaf).is_ok(),
            (Some(least), Some(greatest)) => least < greatest,
            _ => true,
        }
    }
}

/// The tighter bound wins; on a tie the strict one, then the earlier leaf.
fn tighten_bound(mine: &mut Option<Bound>, theirs: &Option<Bound>, tighter: Ordering) {
    let Some(theirs) = theirs else { return };
    let wins = mine.as_ref().is_none_or(|mine| match theirs.value.compare(&mine.value) {
        Ordering::Equal if theirs.strict != mine.strict => theirs.strict,
        Ordering::Equal => theirs.value.order(&mine.value).is_lt(),
        side => side == tighter,
    });
    if wins {
        *mine = Some(theirs.clone());
    }
}

#[inline]
fn unite<T: Clone>(mine: &mut Vec<(T, Site)>, theirs: &[(T, Site)], order: impl Fn(&T, &T) -> Ordering) {
    if theirs.is_empty() {
        return;
    }
    mine.extend_from_slice(theirs);
    if mine.len() > theirs.len() {
        mine.sort_by(|a, b| order(&a.0, &b.0));
        mine.dedup_by(|a, b| order(&a.0, &b.0).is_eq());
    }
}
