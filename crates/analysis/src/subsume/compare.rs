//! The walk over two values. It passes in silence only what it has proved, and leaves a gap for the rest.

use std::collections::HashSet;
use std::sync::Arc;

use aontu_eval::{Code, Kind, Layout, Path, Rule, Scalar, Shape, Value, deeper};

use super::expression::only_restricts;
use super::identical::Identities;
use super::numbers::Numbers;
use super::place::{Arm, At, Class, Place, admits};
use super::presence::Fillers;
use super::witness::{Hop, Lead, Sampler, json};
use super::{Profile, texts};

/// Examples kept for one gap, in case the atoms around it refuse the first.
const EXAMPLES: usize = 4;

/// A place where the general side is not shown to admit all that the specific side does.
pub struct Gap {
    pub code: Code,
    pub path: Path,
    pub general: At,
    pub specific: At,
    pub reason: &'static str,
    /// The gap is real whether or not a witness is found.
    pub sure: bool,
    pub leads: Vec<Lead>,
}

pub struct Comparison {
    pub(super) profile: Profile,
    pub(super) gaps: Vec<Gap>,
    pub(super) path: Path,
    /// The specific side's containers, from the anchor down to here.
    pub(super) trail: Vec<Hop>,
    /// Something around here narrows the specific side further than the walk can see.
    pub(super) loose: bool,
    pub(super) identities: Identities,
    pub(super) fillers: Fillers,
    /// Pairs of containers that are proved, or whose proof is under way, which ends a recursion.
    pub(super) assumed: HashSet<(*const Value, *const Value)>,
    pub(super) assumptions: Vec<(*const Value, *const Value)>,
    steps_left: u64,
}

/// How the specific side's values of one scalar class relate to the general side's arms.
enum Coverage {
    Full,
    /// These are outside every arm.
    Lacking(Vec<Scalar>),
    Unknown,
}

impl Gap {
    /// For a needed member: whether the specific side makes it optional, or only has the container.
    pub fn is_undeclared(&self) -> bool {
        let is_container = self
            .leads
            .first()
            .and_then(|lead| lead.trail.last())
            .is_some_and(|hop| hop.is_in(&self.specific.value));
        self.specific.optional || is_container
    }
}

impl Comparison {
    pub fn new(profile: Profile, anchor: &Path, identities: Identities, steps: u64) -> Comparison {
        Comparison {
            profile,
            gaps: Vec::new(),
            path: anchor.clone(),
            trail: Vec::new(),
            loose: false,
            identities,
            fillers: Fillers::default(),
            assumed: HashSet::new(),
            assumptions: Vec::new(),
            steps_left: steps,
        }
    }

    pub fn run(mut self, general: &At, specific: &At) -> Vec<Gap> {
        // Most tools are the same in two versions, and that is far quicker to prove.
        if self.profile == Profile::Values && self.identities.same(general, specific) {
            return Vec::new();
        }
        self.position(general, specific);
        if self.steps_left == 0 {
            self.doubt(
                Code::WorkBudget,
                general,
                specific,
                "the comparison takes more work than the limit allows",
                Vec::new(),
            );
        }
        self.gaps
    }

    /// Compares all that the profile asks about one position.
    pub(super) fn position(&mut self, general: &At, specific: &At) {
        if self.passes_over(general) {
            return;
        }
        deeper(self.trail.len(), || self.values(general, specific));
        if self.profile != Profile::Values && !self.keeps_default(&general.unrolled(), &specific.unrolled()) {
            self.changed(Code::CompatDefaultChanged, general, specific, "the default has changed or gone");
        }
        let is_declared = general.value.site != aontu_eval::Site::NONE;
        if self.profile == Profile::Gen && is_declared && general.marks != specific.marks {
            self.changed(Code::CompatMarksChanged, general, specific, "the type() and hide() marks differ");
        }
    }

    /// Whether the general side never mentions this place, so that it admits anything and has no default to differ.
    pub(super) fn passes_over(&self, general: &At) -> bool {
        self.profile != Profile::Fills
            && general.value.site == aontu_eval::Site::NONE
            && matches!(general.value.shape, Shape::Kind(Kind::Top))
            && !super::place::has_atoms(&general.value)
    }

    fn keeps_default(&mut self, general: &At, specific: &At) -> bool {
        let generated = |at: &At| at.value.generate(&Path::default(), Layout::Compact).ok();
        match (general.default_value(), specific.default_value()) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(ours), Some(theirs)) => {
                self.identities.same(&ours, &theirs)
                    || (!self.fillers.waits(&ours.value)
                        && !self.fillers.waits(&theirs.value)
                        && generated(&ours).is_some_and(|json| Some(json) == generated(&theirs)))
            }
        }
    }

    fn values(&mut self, general: &At, specific: &At) {
        if !self.spend(1) {
            return;
        }
        let admits_all =
            matches!(general.value.shape, Shape::Kind(Kind::Top)) && !super::place::has_atoms(&general.value);
        if admits_all && (self.profile == Profile::Values || !self.fillers.fills(&specific.value)) {
            return;
        }
        let is_direct = matches!(general.value.shape, Shape::Scalar(_) | Shape::Map(_) | Shape::List(_));
        if !is_direct && self.identities.same(general, specific) {
            return;
        }
        let arms = general.arms();
        let literals: HashSet<&Scalar> =
            arms.iter().filter(|arm| arm.is_plain()).filter_map(literal).collect();
        let (own, gaps) = (specific.arms(), self.gaps.len());
        for arm in &own {
            if literal(arm).is_some_and(|scalar| literals.contains(scalar)) && arm.pending.is_empty() {
                continue;
            }
            let before = self.gaps.len();
            let loose = self.loose;
            self.loose |= !arm.is_plain();
            self.cover(general, &arms, arm);
            self.loose = loose;
            // One alternative that is refused here says enough; others may have more to say further down.
            if self.gaps[before..].iter().any(|gap| gap.sure && gap.path == self.path) {
                break;
            }
        }
        // An expression that fails on the data fails the whole choice, whichever alternative the data meets.
        if arms.len() > 1
            && self.gaps.len() == gaps
            && !own.is_empty()
            && !arms.iter().all(|arm| self.adds_no_expression(arm, &own))
        {
            let reason = "an alternative has an expression that waits for data, and the other side lacks it";
            self.doubt(Code::SubUnresolved, general, specific, reason, Vec::new());
        }
    }

    fn adds_no_expression(&mut self, general: &Arm, specific: &[Arm]) -> bool {
        let is_matched = |this: &mut Self, own: &Arm| {
            let is_proved = this.assumed.contains(&(Arc::as_ptr(general.value()), Arc::as_ptr(own.value())));
            (!general.value().may_vary() || is_proved || this.identities.same(&general.at, &own.at))
                && general
                    .pending
                    .iter()
                    .all(|wanted| own.pending.iter().any(|at| this.waits_alike(wanted, at)))
        };
        specific.iter().any(|own| is_matched(self, own))
    }

    /// Shows that the general arms admit all of one specific arm.
    fn cover(&mut self, general: &At, arms: &[Arm], specific: &Arm) {
        if !self.spend(arms.len()) {
            return;
        }
        let mut unknown = None;
        let before = self.gaps.len();
        for class in Class::ALL.into_iter().filter(|class| class.fits(specific.value())) {
            let fitting: Vec<&Arm> =
                arms.iter().filter(|arm| class == Class::Address || class.fits(arm.value())).collect();
            let examples = match class {
                Class::Map | Class::List if fitting.is_empty() => {
                    Sampler::default().of_class(specific.value(), class, 1)
                }
                Class::Map | Class::List => {
                    self.containers(general, &fitting, specific, class);
                    if self.gaps.len() > before {
                        return;
                    }
                    continue;
                }
                _ => match self.scalars(&fitting, specific, class) {
                    Coverage::Full => continue,
                    Coverage::Lacking(scalars) => scalars.iter().take(EXAMPLES).filter_map(json).collect(),
                    Coverage::Unknown => {
                        unknown.get_or_insert((class, fitting));
                        continue;
                    }
                },
            };
            return self.refuse(
                Code::CompatNarrowed,
                general,
                &specific.shown(),
                "a value is no longer admitted",
                examples,
            );
        }
        if let Some((class, fitting)) = unknown {
            let cause = fitting.iter().find(|arm| !arm.is_plain());
            return self.unproved(general, cause.copied(), specific, class);
        }
        // An expression may bring a default or compute a value, unless the same one stands on both sides.
        let supplies = |pending: &&At| !only_restricts(&pending.value);
        let theirs: Vec<&At> = arms.iter().flat_map(|arm| &arm.pending).collect();
        if self.profile != Profile::Values
            && specific
                .pending
                .iter()
                .filter(supplies)
                .any(|own| !theirs.iter().any(|other| self.identities.same(other, own)))
        {
            let reason = "an expression that waits for data has changed, and it may supply a default";
            self.doubt(Code::SubDefaultIndeterminate, general, &specific.shown(), reason, Vec::new());
        }
    }

    fn scalars(&mut self, arms: &[&Arm], specific: &Arm, class: Class) -> Coverage {
        let own = specific.value();
        let all: Vec<&Arc<Value>> = arms.iter().map(|arm| arm.value()).collect();
        let firm: Vec<&Arc<Value>> = arms
            .iter()
            .filter(|arm| self.conditions_hold(arm, specific, class))
            .map(|arm| arm.value())
            .collect();
        let sets = |values: &[&Arc<Value>]| values.iter().map(|value| Numbers::of(value)).collect::<Vec<_>>();
        let listed = match (literal(specific), class) {
            (Some(scalar), _) => vec![scalar.clone()],
            (None, Class::Null) => vec![Scalar::Null],
            (None, Class::Boolean) => vec![Scalar::Bool(true), Scalar::Bool(false)],
            (None, Class::Number) if Numbers::of(own).lie_within(&sets(&firm)) => return Coverage::Full,
            (None, Class::Number) => {
                let outside = Numbers::of(own).outside(&sets(&all)).into_iter();
                return lacking(
                    outside.map(|number| Scalar::Number(aontu_eval::Number::data(number))).collect(),
                );
            }
            (None, Class::Text) if texts::lie_within(own, &firm) => return Coverage::Full,
            (None, Class::Text) if all.is_empty() => {
                return Coverage::Lacking(
                    texts::samples(own, EXAMPLES).into_iter().map(|text| Scalar::Text(text.into())).collect(),
                );
            }
            (None, Class::Text) => {
                return lacking(
                    texts::outside(own, &all).into_iter().map(|text| Scalar::Text(text.into())).collect(),
                );
            }
            (None, Class::Address | Class::Map | Class::List) => {
                let covers = |value: &&Arc<Value>| matches!(value.shape, Shape::Kind(kind) if kind.covers(Kind::Address) && value.limits.is_none());
                return if firm.iter().any(covers) { Coverage::Full } else { Coverage::Unknown };
            }
        };
        let outside = |values: &[&Arc<Value>]| -> Vec<Scalar> {
            listed
                .iter()
                .filter(|scalar| !values.iter().any(|value| admits(value, scalar)))
                .cloned()
                .collect()
        };
        if outside(&firm).is_empty() { Coverage::Full } else { lacking(outside(&all)) }
    }

    /// Whether what the general arm asks beyond its shape and limits is sure to hold for the specific one.
    pub(super) fn conditions_hold(&mut self, general: &Arm, specific: &Arm, class: Class) -> bool {
        let link = |arm: &Arm| arm.value().link.as_ref().map(|link| (link.refer, link.relation));
        if link(general).is_some_and(|wanted| wanted != (false, false) && Some(wanted) != link(specific)) {
            return false;
        }
        let restricted =
            !general.value().checks.is_empty() || general.pending.iter().any(|at| only_restricts(&at.value));
        let is_container = matches!(class, Class::Map | Class::List);
        // Conditions judge a container once it is filled.
        if restricted && is_container && !self.fill_alike(general, specific) {
            return false;
        }
        // A name in a condition may read any member of the value that is judged.
        let reads_members = general
            .value()
            .checks
            .iter()
            .flat_map(|check| check.rule.conditions())
            .any(|condition| condition.may_vary());
        if reads_members && !self.identities.same(&general.at, &specific.at) {
            return false;
        }
        general.pending.iter().all(|wanted| specific.pending.iter().any(|own| self.waits_alike(wanted, own)))
            && general.value().checks.iter().all(|check| {
                let conditions = check.rule.conditions();
                let mut same = specific.value().checks.iter().filter(|own| own.canon() == check.canon());
                same.any(|own| {
                    let mut pairs = conditions.iter().zip(own.rule.conditions());
                    pairs.all(|(ours, theirs)| self.identities.same(&general.at.beside(ours), &specific.at.beside(theirs)))
                }) || matches!(&check.rule, Rule::Must { condition, .. } if !is_container && self.implies(&general.at.beside(condition), specific, class))
            })
    }

    fn implies(&mut self, condition: &At, specific: &Arm, class: Class) -> bool {
        let arms = condition.arms();
        let fitting: Vec<&Arm> = arms.iter().filter(|arm| class.fits(arm.value())).collect();
        self.spend(arms.len()) && matches!(self.scalars(&fitting, specific, class), Coverage::Full)
    }

    fn waits_alike(&mut self, general: &At, specific: &At) -> bool {
        let (Shape::Waiting(wanted), Shape::Waiting(own)) = (&general.value.shape, &specific.value.shape)
        else {
            return self.identities.same(general, specific);
        };
        let own = own.expressions();
        let holds =
            |text: &String| own.contains(text) && self.identities.same_inputs(text, general, specific);
        (only_restricts(&general.value)
            && only_restricts(&specific.value)
            && wanted.expressions().iter().all(holds))
            || self.identities.same(general, specific)
    }

    /// Leaves the gap for a general arm whose conditions, or else whose atoms, could not be decided.
    pub(super) fn unproved(&mut self, general: &At, cause: Option<&Arm>, specific: &Arm, class: Class) {
        let in_template = self.path.steps().iter().any(|step| step.text() == "&");
        let (code, reason) = match cause {
            Some(arm) if !arm.pending.is_empty() && in_template => {
                (Code::SubPathDependentSpread, "the template depends on each member's key or data")
            }
            Some(arm) if !arm.pending.is_empty() => {
                (Code::SubUnresolved, "an expression that waits for data, or what it reads, has changed")
            }
            Some(_) => (Code::SubEvaluateOnly, "a condition can be checked only on data"),
            None => (Code::SubUnresolved, "the atoms of the two sides cannot be compared"),
        };
        // A `must()` states a rule for people to review, so it is never settled by trying examples.
        let is_must = cause.is_some_and(|arm| {
            arm.value().checks.iter().any(|check| matches!(check.rule, Rule::Must { .. }))
        });
        let examples =
            if is_must { Vec::new() } else { Sampler::default().of_class(specific.value(), class, EXAMPLES) };
        self.doubt(code, general, &specific.shown(), reason, examples);
    }

    /// A gap that is real unless the specific side admits less than it seems to.
    pub(super) fn refuse(
        &mut self,
        code: Code,
        general: &At,
        specific: &At,
        reason: &'static str,
        examples: Vec<String>,
    ) {
        self.add(code, general, specific, reason, !self.loose, examples.into_iter().map(Some).collect());
    }

    /// A gap that only a witness would make real.
    pub(super) fn doubt(
        &mut self,
        code: Code,
        general: &At,
        specific: &At,
        reason: &'static str,
        examples: Vec<String>,
    ) {
        self.add(code, general, specific, reason, false, examples.into_iter().map(Some).collect());
    }

    /// A difference that refuses no data by itself.
    pub(super) fn changed(&mut self, code: Code, general: &At, specific: &At, reason: &'static str) {
        self.add(code, general, specific, reason, true, Vec::new());
    }

    /// An example of `None` leaves the member out.
    pub(super) fn add(
        &mut self,
        code: Code,
        general: &At,
        specific: &At,
        reason: &'static str,
        sure: bool,
        examples: Vec<Option<String>>,
    ) {
        let leads = examples.into_iter().map(|example| Lead { trail: self.trail.clone(), example }).collect();
        let (general, specific) = (general.clone(), specific.clone());
        self.gaps.push(Gap { code, path: self.path.clone(), general, specific, reason, sure, leads });
    }

    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps as u64 + 1);
        self.steps_left > 0
    }
}

impl Place {
    /// The strongest default, which atoms that wait for data leave as it is.
    fn default_value(self: &At) -> Option<At> {
        match &self.value.shape {
            Shape::Choice(choice) => choice.default().map(|value| self.beside(value)),
            Shape::Waiting(waiting) if only_restricts(&self.value) => {
                self.beside(&waiting.known).default_value()
            }
            _ => None,
        }
    }
}

impl Arm {
    /// The arm as a finding should show it: with what it waits for.
    pub(super) fn shown(&self) -> At {
        self.pending.first().unwrap_or(&self.at).clone()
    }
}

pub(super) fn literal(arm: &Arm) -> Option<&Scalar> {
    match &arm.value().shape {
        Shape::Scalar(scalar) => Some(scalar),
        _ => None,
    }
}

fn lacking(scalars: Vec<Scalar>) -> Coverage {
    if scalars.is_empty() { Coverage::Unknown } else { Coverage::Lacking(scalars) }
}
