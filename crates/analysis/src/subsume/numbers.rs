//! Sets of numbers, compared at the few points where membership can change.

use aontu_data::Decimal;
use aontu_eval::{Bound, Kind, Leaf, Limits, Number, Scalar, Shape, Site, Value};

#[derive(Clone)]
pub struct Numbers {
    whole: bool,
    /// Only bounds and exclusions, so that between two of the numbers named nothing changes.
    range: Limits,
    factors: Vec<Decimal>,
}

impl Numbers {
    /// The numbers that an arm's kind and limits admit. It must have room for some.
    pub fn of(value: &Value) -> Numbers {
        match &value.shape {
            Shape::Scalar(scalar) => {
                let bound = Some(Bound { value: scalar.clone(), strict: false, site: Site::NONE });
                Numbers::new(false, Some(&Limits { lower: bound.clone(), upper: bound, ..Limits::default() }))
            }
            shape => Numbers::new(
                matches!(shape, Shape::Kind(Kind::Integer | Kind::BigInteger)),
                value.limits.as_deref(),
            ),
        }
    }

    /// The lengths that a value's `length()` admits.
    pub fn lengths(value: &Value) -> Numbers {
        let length = value.limits.as_ref().and_then(|limits| limits.length.as_ref());
        Numbers::new(true, length.map(|(limits, _)| limits.as_ref())).within(0, None)
    }

    pub fn counts(least: usize, most: Option<usize>) -> Numbers {
        Numbers::new(true, None).within(least, most)
    }

    fn new(whole: bool, limits: Option<&Limits>) -> Numbers {
        let mut range = limits.cloned().unwrap_or_default();
        let factors: Vec<Decimal> =
            range.multiples.drain(..).map(|(factor, _)| factor.value().clone()).collect();
        Numbers { whole: whole || factors.iter().any(Decimal::is_whole), range, factors }
    }

    /// For whole numbers: those of them from `least` to `most`.
    pub fn within(mut self, least: usize, most: Option<usize>) -> Numbers {
        let count = |count: usize| Decimal::from(i64::try_from(count).unwrap_or(i64::MAX));
        let bound =
            |value| Bound { value: Scalar::Number(Number::data(value)), strict: false, site: Site::NONE };
        let (lower, upper) = self.range.whole_range();
        self.range.lower = lower.into_iter().chain([count(least)]).max().map(bound);
        self.range.upper = upper.into_iter().chain(most.map(count)).min().map(bound);
        self
    }

    /// For counts: none is below the first or above the second.
    pub fn span(&self) -> (usize, Option<usize>) {
        let count = |edge: Decimal| usize::try_from(edge.to_i64()?.max(0)).ok();
        let (lower, upper) = self.range.whole_range();
        (lower.and_then(count).unwrap_or(0), upper.and_then(count))
    }

    pub fn holds(&self, number: &Decimal) -> bool {
        self.spans(number) && self.factors.iter().all(|factor| number.is_multiple_of(factor))
    }

    fn spans(&self, number: &Decimal) -> bool {
        (!self.whole || number.is_whole()) && self.range.check_number(number, Leaf::Data).is_ok()
    }

    /// Whether each of these numbers is sure to be in one of the other sets.
    pub fn lie_within(&self, others: &[Numbers]) -> bool {
        let Some(points) = self.critical_points(others) else { return false };
        let implied = |factor: &Decimal| {
            self.factors
                .iter()
                .chain(self.whole.then_some(&Decimal::from(1)))
                .any(|own| own.is_multiple_of(factor))
        };
        let named = self.named(others);
        points.iter().filter(|point| self.spans(point)).all(|point| {
            // A named point stands for itself alone, and any other for all of its kind in its gap.
            if named.binary_search(point).is_ok() {
                return !self.holds(point) || others.iter().any(|other| other.holds(point));
            }
            others.iter().any(|other| other.spans(point) && other.factors.iter().all(implied))
        })
    }

    /// Some of these numbers that are in none of the other sets, the plainest first.
    pub fn outside(&self, others: &[Numbers]) -> Vec<Decimal> {
        let mut points = self.critical_points(others).unwrap_or_default();
        let product =
            self.factors.iter().try_fold(Decimal::from(1), |product, factor| product.checked_mul(factor));
        let steps: Vec<&Decimal> = self.factors.iter().chain(&product).collect();
        let near =
            points.iter().flat_map(|point| steps.iter().flat_map(move |step| multiples_near(point, step)));
        points.extend(near.collect::<Vec<_>>());
        points.retain(|point| {
            self.holds(point) && point.fits_f64_range() && !others.iter().any(|other| other.holds(point))
        });
        points.sort_by_cached_key(|point| {
            (!point.is_whole(), point.is_negative(), point.clone().max(point.negated()))
        });
        points.dedup();
        points
    }

    /// Up to `count` different numbers of the set.
    pub fn samples(&self, count: usize) -> Vec<Decimal> {
        let mut samples = self.outside(&[]);
        let step = self.factors.first().cloned().unwrap_or_else(|| Decimal::from(1));
        let upwards = std::iter::successors(samples.first().cloned(), |number| number.checked_add(&step));
        let more: Vec<Decimal> = upwards
            .take(2 * count)
            .filter(|number| self.holds(number) && !samples.contains(number))
            .collect();
        samples.extend(more);
        samples.truncate(count);
        samples
    }

    /// Zero and every number that a bound or an exclusion names, in order.
    fn named(&self, others: &[Numbers]) -> Vec<Decimal> {
        let scalars = others.iter().chain([self]).flat_map(|Numbers { range, .. }| {
            let bounds = range.lower.iter().chain(&range.upper).map(|bound| &bound.value);
            bounds.chain(range.excluded.iter().map(|(scalar, _)| scalar))
        });
        let mut named: Vec<Decimal> =
            scalars.filter_map(|scalar| Some(scalar.as_number()?.value().clone())).collect();
        named.push(Decimal::ZERO);
        named.sort();
        named.dedup();
        named
    }

    /// The named numbers, and from each gap around them a whole number and a fraction, if it has them.
    fn critical_points(&self, others: &[Numbers]) -> Option<Vec<Decimal>> {
        let (one, half) = (Decimal::from(1), Decimal::parse("0.5")?);
        let named = self.named(others);
        let below = named.first()?.floor().checked_sub(&one)?;
        let mut points = vec![below.checked_add(&half)?, below];
        for (index, point) in named.iter().enumerate() {
            let gap = named.get(index + 1).map_or(Some(one.clone()), |next| next.checked_sub(point))?;
            let halfway = gap.min(one.clone()).checked_mul(&half)?;
            // These two are less than one apart, so at most one of them is whole.
            points.extend([point.checked_add(&halfway)?, point.checked_add(&halfway.checked_mul(&half)?)?]);
            points.extend([point.clone(), point.floor().checked_add(&one)?]);
        }
        Some(points)
    }
}

fn multiples_near(point: &Decimal, step: &Decimal) -> Vec<Decimal> {
    let times = (point.to_f64() / step.to_f64()).floor();
    [0.0, 1.0, 2.0, -1.0]
        .iter()
        .filter_map(|offset| Decimal::from_f64(times + offset)?.checked_mul(step))
        .collect()
}
