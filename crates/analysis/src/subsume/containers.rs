//! Comparing maps and lists: member by member, then by presence, count and uniqueness.

use std::sync::Arc;

use aontu_eval::{Code, Step, Text};
use aontu_vet::Absence;

use super::Profile;
use super::compare::{Comparison, literal};
use super::numbers::Numbers;
use super::place::{Arm, At, Class, admits};
use super::presence::{Bag, Member};
use super::witness::{Hop, Sampler};

impl Comparison {
    /// Shows that the general arms of this class admit all the containers of one specific arm.
    pub(super) fn containers(&mut self, general: &At, arms: &[&Arm], specific: &Arm, class: Class) {
        let is_list = class == Class::List;
        let own = Bag::new(&specific.at, is_list, &mut self.fillers);
        let live: Vec<&Arm> = match arms {
            [only] if Arc::ptr_eq(only.value(), &general.value) => arms.to_vec(),
            _ => arms.iter().copied().filter(|arm| !excludes(&arm.at, &own)).collect(),
        };
        match live[..] {
            [] => {
                let examples = Sampler::default().of_class(specific.value(), class, 1);
                self.refuse(
                    Code::CompatNarrowed,
                    general,
                    &specific.shown(),
                    "no alternative admits this value",
                    examples,
                );
            }
            [only] => self.container(only, specific, &own),
            _ => self.one_of_several(general, &live, specific, &own),
        }
    }

    fn one_of_several(&mut self, general: &At, arms: &[&Arm], specific: &Arm, own: &Bag) {
        let fills: Vec<bool> = arms.iter().map(|arm| self.arm_fills(arm)).collect();
        let keeps_defaults = self.profile != Profile::Values && self.arm_fills(specific);
        let mut leads = Vec::new();
        for (arm, &arm_fills) in arms.iter().zip(&fills) {
            let before = self.gaps.len();
            self.container(arm, specific, own);
            // Two alternatives that both fill may disagree, and one that is met as sent fills nothing.
            let is_undisputed =
                !keeps_defaults && (!arm_fills || fills.iter().filter(|&&fills| fills).count() == 1);
            if self.gaps.len() == before && is_undisputed {
                return;
            }
            leads.extend(self.gaps.drain(before..).flat_map(|gap| gap.leads));
        }
        let class = if own.is_list { Class::List } else { Class::Map };
        let examples = Sampler::default().of_class(specific.value(), class, 2);
        let reason = "several alternatives overlap this value, and none is shown to admit all of it";
        self.doubt(Code::SubDisjunctDistribution, general, &specific.shown(), reason, examples);
        if let Some(gap) = self.gaps.last_mut() {
            gap.leads.extend(leads);
        }
    }

    fn arm_fills(&mut self, arm: &Arm) -> bool {
        arm.pending.iter().chain([&arm.at]).any(|at| self.fillers.fills(&at.value))
    }

    fn container(&mut self, general: &Arm, specific: &Arm, own: &Bag) {
        let class = if own.is_list { Class::List } else { Class::Map };
        let (gaps, assumptions) = (self.gaps.len(), self.assumptions.len());
        let pair = (Arc::as_ptr(general.value()), Arc::as_ptr(specific.value()));
        // A kind is both a map and a list, and holds nothing that could recur.
        let is_kind = matches!(specific.value().shape, aontu_eval::Shape::Kind(_));
        if is_kind || self.assumed.insert(pair) {
            self.assumptions.push(pair);
            let wanted = Bag::new(&general.at, own.is_list, &mut self.fillers);
            let loose = self.loose;
            self.loose |= !own.is_list && specific.value().limits.is_some();
            self.members(&wanted, own);
            self.loose = loose;
            self.length(&wanted, own);
            self.uniqueness(general, specific, own);
        }
        if self.gaps.len() > gaps {
            // Whatever was proved since may have leant on this pair.
            for pair in self.assumptions.drain(assumptions..) {
                self.assumed.remove(&pair);
            }
        }
        if !self.conditions_hold(general, specific, class) {
            self.unproved(&general.shown(), Some(general), specific, class);
        }
    }

    fn members(&mut self, wanted: &Bag, own: &Bag) {
        let (least, most) = if own.is_list { own.counts().span() } else { (0, None) };
        let index = |step: &Step| step.index().filter(|_| own.is_list);
        let may_be_sent = |step: &Step| index(step).zip(most).is_none_or(|(index, most)| index < most);
        for member in &wanted.members {
            let counterpart = own.member(&member.step);
            let may_be_absent = index(&member.step).is_none_or(|index| index >= least);
            self.descend(own, &member.step, member.step.clone(), |this| {
                let before = this.gaps.len();
                if let Some(counterpart) = counterpart {
                    this.position(&member.at, &counterpart.at);
                    if may_be_absent && this.gaps.len() == before {
                        this.keeps_supplying(member, counterpart);
                    }
                }
                // A lost default or mark is the reason why the key is now needed, and is reported as that.
                let is_explained = counterpart.is_some_and(|counterpart| !counterpart.at.optional)
                    && this.gaps[before..]
                        .iter()
                        .any(|gap| matches!(gap.code, Code::CompatDefaultChanged | Code::CompatMarksChanged));
                let may_lack = may_be_absent && !is_explained;
                let is_needed = may_lack && this.is_newly_needed(member, counterpart, own);
                if let (None, Some(rest), false, true) =
                    (counterpart, &own.rest, is_needed, may_be_sent(&member.step))
                {
                    this.position(&member.at, rest);
                }
            });
        }
        for member in own.members.iter().filter(|member| wanted.member(&member.step).is_none()) {
            self.descend(own, &member.step, member.step.clone(), |this| match &wanted.rest {
                Some(rest) => this.undeclared(rest, &member.at),
                None if member.at.arms().is_empty() => {}
                None => {
                    let examples = Sampler::default().of(&member.at.value, 2);
                    this.refuse(
                        Code::CompatNarrowed,
                        &wanted.at,
                        &member.at,
                        "the closed container has no such member",
                        examples,
                    );
                }
            });
        }
        let further = match own.is_list {
            true => Step::Index(wanted.members.len().max(own.members.len()) as u32),
            false => unused_key(wanted, own),
        };
        let Some(rest) = own.rest.as_ref().filter(|rest| may_be_sent(&further) && !rest.arms().is_empty())
        else {
            return;
        };
        match &wanted.rest {
            Some(template) => {
                self.descend(own, &further, Step::from("&"), |this| this.position(template, rest))
            }
            None => {
                let mut sampler = Sampler::default();
                let extra = sampler.of(&rest.value, 1).pop();
                let example = extra.and_then(|extra| sampler.container(&Hop::new(own, further), Some(extra)));
                let reason = "the container is closed, where it admitted further members";
                self.refuse(Code::CompatNarrowed, &wanted.at, &own.at, reason, example.into_iter().collect());
            }
        }
    }

    /// A default, or a computed value, is lost when its member becomes optional or marked.
    fn keeps_supplying(&mut self, wanted: &Member, own: &Member) {
        let is_excused = wanted.at.marks.any() || (wanted.at.optional && !own.at.optional);
        let is_lost = match (wanted.absence, own.absence) {
            (Some(Absence::Ignored), Some(Absence::Filled)) => true,
            (None, Some(Absence::Filled)) | (Some(Absence::Ignored) | None, None) => {
                is_excused && !own.at.marks.any() && self.fillers.fills(&own.at.value)
            }
            _ => false,
        };
        if is_lost && self.profile != Profile::Values {
            self.changed(
                Code::CompatDefaultChanged,
                &wanted.at,
                &own.at,
                "the member is no longer supplied when it is left out",
            );
        }
    }

    /// A template fills no member that is absent, so its own default does not stand in for a member's.
    fn undeclared(&mut self, rest: &At, member: &At) {
        if self.passes_over(rest) {
            return;
        }
        let before = self.gaps.len();
        self.position(rest, member);
        if self.profile != Profile::Values && self.gaps.len() == before && self.fillers.fills(&member.value) {
            self.add(
                Code::CompatDefaultChanged,
                rest,
                member,
                "the member is no longer declared, so nothing supplies it",
                true,
                Vec::new(),
            );
        }
    }

    /// Leaves a gap, and says so, if the general side may refuse data for lacking the member.
    fn is_newly_needed(&mut self, wanted: &Member, counterpart: Option<&Member>, own: &Bag) -> bool {
        let needed = wanted.absence;
        let spared = counterpart.map_or(Some(Absence::Ignored), |counterpart| {
            let Member { at, absence, .. } = counterpart;
            // Atoms that wait for data supply nothing.
            let is_needed = !at.optional && !at.marks.any() && !self.fillers.fills(&at.value);
            absence.or(is_needed.then_some(Absence::Missing))
        });
        if matches!(needed, Some(Absence::Ignored | Absence::Filled)) || spared == Some(Absence::Missing) {
            return false;
        }
        if needed.is_none()
            && counterpart.is_some_and(|counterpart| self.absent_alike(&wanted.at, &counterpart.at))
        {
            return false;
        }
        let specific = counterpart.map_or(&own.at, |counterpart| &counterpart.at);
        let sure = needed.is_some() && spared.is_some() && !self.loose;
        self.add(
            Code::CompatRequiredAdded,
            &wanted.at,
            specific,
            "a member is needed that could be left out",
            sure,
            vec![None],
        );
        true
    }

    /// For a member that waits for data: whether the general side bears its absence wherever the specific
    /// side does. That what they wait for is the same is shown by comparing their values.
    fn absent_alike(&mut self, general: &At, specific: &At) -> bool {
        let is_excused = |at: &At| at.optional || at.marks.any();
        is_excused(general) || (!is_excused(specific) && self.identities.same(general, specific))
    }

    fn length(&mut self, wanted: &Bag, own: &Bag) {
        let allowed = [Numbers::lengths(&wanted.at.value)];
        if Numbers::counts(0, None).lie_within(&allowed) {
            return;
        }
        let supplied = |bag: &Bag| {
            bag.irregular().map(|member| (member.step.clone(), member.absence)).collect::<Vec<_>>()
        };
        let (ours, theirs) = (supplied(wanted), supplied(own));
        let is_regular = ours.is_empty() && theirs.is_empty();
        let (least, most) = own.counts().span();
        // Filling only adds members, and no more than are declared.
        let dispatched = match ours == theirs && ours.iter().all(|(_, absence)| absence.is_some()) {
            true => Numbers::lengths(&own.at.value).within(least, most),
            false => Numbers::counts(least, most.map(|most| most + ours.len())),
        };
        if dispatched.lie_within(&allowed) {
            return;
        }
        let counts = own
            .counts()
            .outside(&allowed)
            .into_iter()
            .filter_map(|count| usize::try_from(count.to_i64()?).ok());
        let counts: Vec<usize> = counts.take(2).collect();
        let mut sampler = Sampler::default();
        let examples = counts
            .iter()
            .filter_map(|&count| sampler.sized(&own.at.value, own.is_list, count, false))
            .map(Some)
            .collect();
        let sure = is_regular && !counts.is_empty() && !self.loose;
        self.add(
            Code::CompatNarrowed,
            &wanted.at,
            &own.at,
            "a number of members is no longer admitted",
            sure,
            examples,
        );
    }

    fn uniqueness(&mut self, general: &Arm, specific: &Arm, own: &Bag) {
        let keys = |arm: &Arm| -> Vec<Option<Text>> {
            arm.value().limits.iter().flat_map(|limits| &limits.unique).map(|(key, _)| key.clone()).collect()
        };
        let (least, most) = own.counts().span();
        let literals: Option<Vec<_>> = own
            .members
            .iter()
            .map(|member| member.at.value.scalar().filter(|_| !self.fillers.fills(&member.at.value)))
            .collect();
        let differ = literals.filter(|_| own.rest.is_none()).is_some_and(|literals| {
            own.members
                .iter()
                .all(|member| literals.iter().filter(|scalar| admits(&member.at.value, scalar)).count() == 1)
        });
        let holds = |key: &Option<Text>| {
            keys(specific).contains(key) || (key.is_none() && (differ || most.is_some_and(|most| most < 2)))
        };
        if keys(general).is_empty() || (keys(general).iter().all(holds) && self.fill_alike(general, specific))
        {
            return;
        }
        let example =
            Sampler::default().sized(&own.at.value, own.is_list, least.max(own.members.len() + 2), true);
        self.doubt(
            Code::CompatNarrowed,
            &general.at,
            &own.at,
            "the members must now differ",
            example.into_iter().collect(),
        );
    }

    /// Whether the two containers are sure to complete any data in the same way.
    pub(super) fn fill_alike(&mut self, general: &Arm, specific: &Arm) -> bool {
        let (wanted, own) = (
            Bag::new(&general.at, false, &mut self.fillers),
            Bag::new(&specific.at, false, &mut self.fillers),
        );
        let mut alike = |ours: Option<&At>, theirs: Option<&At>| {
            let fills = ours.into_iter().chain(theirs).any(|at| self.fillers.fills(&at.value));
            !fills
                || ours.zip(theirs).is_some_and(|(ours, theirs)| {
                    ours.optional == theirs.optional && self.identities.same(ours, theirs)
                })
        };
        let mut steps = wanted.members.iter().chain(&own.members).map(|member| &member.step);
        let at = |bag: &'_ Bag, step| bag.member(step).map(|member| member.at.clone());
        let is_templated = wanted.rest.iter().chain(&own.rest).any(|rest| !alike(Some(rest), None));
        steps.all(|step| {
            let (ours, theirs) = (at(&wanted, step), at(&own, step));
            (!is_templated || ours.is_some() == theirs.is_some()) && alike(ours.as_ref(), theirs.as_ref())
        }) && alike(wanted.rest.as_ref(), own.rest.as_ref())
    }

    /// `slot` is where a witness puts the member, and `shown` what a finding calls it.
    fn descend(&mut self, own: &Bag, slot: &Step, shown: Step, compare: impl FnOnce(&mut Self)) {
        self.trail.push(Hop::new(own, slot.clone()));
        self.path.push(shown);
        compare(self);
        self.path.pop();
        self.trail.pop();
    }
}

/// Whether the general arm is sure to refuse all of the specific container, by a member that the latter
/// needs and that is a literal on one side.
fn excludes(general: &At, own: &Bag) -> bool {
    let is_closed = match &general.value.shape {
        aontu_eval::Shape::Map(map) => map.closed.is_some(),
        aontu_eval::Shape::List(list) => list.closed.is_some() || list.exact,
        _ => false,
    };
    let misses = |literals: &[Arm], others: &[Arm]| {
        literals.iter().all(|arm| {
            literal(arm).is_some_and(|scalar| !others.iter().any(|other| admits(other.value(), scalar)))
        })
    };
    own.members.iter().filter(|member| member.absence == Some(Absence::Missing)).any(|member| {
        match general.child(&member.step) {
            Some(wanted) => {
                let (ours, theirs) = (wanted.arms(), member.at.arms());
                misses(&ours, &theirs) || misses(&theirs, &ours)
            }
            None => is_closed,
        }
    })
}

fn unused_key(wanted: &Bag, own: &Bag) -> Step {
    let keys = (1..).map(|number| Step::Key(format!("extra{number}").into()));
    keys.into_iter()
        .find(|key| wanted.member(key).is_none() && own.member(key).is_none())
        .unwrap_or(Step::from(""))
}
