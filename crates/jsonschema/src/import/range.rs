//! Bounds on a number or a count.

use std::cmp::{max_by_key, min_by_key};

use aontu_data::Decimal;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Range {
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub value: Decimal,
    pub strict: bool,
}

impl Range {
    pub fn at_least(count: usize) -> Range {
        Range { lower: Some(Bound::count(count)), upper: None }
    }

    pub fn at_most(count: usize) -> Range {
        Range { lower: None, upper: Some(Bound::count(count)) }
    }

    pub fn exactly(count: usize) -> Range {
        Range { lower: Some(Bound::count(count)), upper: Some(Bound::count(count)) }
    }

    pub fn is_unbounded(&self) -> bool {
        self.lower.is_none() && self.upper.is_none()
    }

    pub fn tighten(&mut self, other: &Range) {
        let lowers = self.lower.iter().chain(&other.lower);
        self.lower = lowers.reduce(|a, b| max_by_key(a, b, |bound| (&bound.value, bound.strict))).cloned();
        let uppers = self.upper.iter().chain(&other.upper);
        self.upper = uppers.reduce(|a, b| min_by_key(a, b, |bound| (&bound.value, !bound.strict))).cloned();
    }

    pub fn admits(&self, value: &Decimal) -> bool {
        let inside =
            |low: &Decimal, high: &Decimal, strict: bool| if strict { low < high } else { low <= high };
        self.lower.as_ref().is_none_or(|bound| inside(&bound.value, value, bound.strict))
            && self.upper.as_ref().is_none_or(|bound| inside(value, &bound.value, bound.strict))
    }

    pub fn admits_count(&self, count: usize) -> bool {
        self.admits(&Bound::count(count).value)
    }

    pub fn overlaps(&self, other: &Range) -> bool {
        let mut both = self.clone();
        both.tighten(other);
        !both.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        let (Some(lower), Some(upper)) = (&self.lower, &self.upper) else { return false };
        lower.value > upper.value || (lower.value == upper.value && (lower.strict || upper.strict))
    }

    /// The one value within the bounds, if they leave one.
    pub fn point(&self) -> Option<&Decimal> {
        self.lower.as_ref().filter(|_| self.lower == self.upper).map(|bound| &bound.value)
    }

    /// The tightest bounds that admit the same whole numbers.
    pub fn whole(&self) -> Range {
        let inward = |bound: &Bound, rounded: Decimal, step: i64| {
            let stepped =
                rounded.checked_add(&step.into()).filter(|_| bound.strict && rounded == bound.value);
            Bound { value: stepped.unwrap_or(rounded), strict: false }
        };
        Range {
            lower: self.lower.as_ref().map(|bound| inward(bound, bound.value.ceil(), 1)),
            upper: self.upper.as_ref().map(|bound| inward(bound, bound.value.floor(), -1)),
        }
    }
}

impl Bound {
    fn count(count: usize) -> Bound {
        Bound { value: Decimal::from(count as i64), strict: false }
    }
}
