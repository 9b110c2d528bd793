//! The atoms that hold conditions, written once for the evaluator, the judge and the compiled checker. The
//! caller says only whether something meets one condition.

use crate::{Kind, Limits, Rule, Value};

/// Whether a condition is met. It cannot be compared, or made a `bool`: each use has to say what becomes of
/// `Unknown`, which taken for "not met" would admit under `nof(0, ...)` and `when`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub enum Truth {
    Met,
    NotMet,
    Unknown(Doubt),
}

/// Why an answer is unknown, the worse reason last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// An input is not there.
    Absent,
    /// A computation failed.
    Failed,
}

/// What a condition is asked about. `M` is the caller's handle on a member.
#[derive(Clone, Copy, Debug)]
pub enum Subject<M> {
    Whole,
    Member(M),
    /// The member's key, or its index.
    Key(M),
}

/// One question, with the condition's place in `Rule::conditions`.
#[derive(Clone, Copy, Debug)]
pub struct Question<'r, M> {
    pub subject: Subject<M>,
    pub slot: usize,
    pub condition: &'r Value,
}

#[derive(Clone, Copy, Debug)]
#[must_use]
pub enum Ruling<'r, M> {
    Holds,
    Broken(Broken<'r, M>),
    Unknown(Doubt),
}

#[derive(Clone, Copy, Debug)]
pub enum Broken<'r, M> {
    /// The rule is about another kind of value.
    Domain,
    Unmet(Question<'r, M>),
    /// This many conditions, or members, are met.
    Count(usize),
}

impl Truth {
    pub fn of(is_met: bool) -> Truth {
        if is_met { Truth::Met } else { Truth::NotMet }
    }
}

impl<'r, M: Copy> Ruling<'r, M> {
    pub fn truth(self) -> Truth {
        match self {
            Ruling::Holds => Truth::Met,
            Ruling::Broken(_) => Truth::NotMet,
            Ruling::Unknown(doubt) => Truth::Unknown(doubt),
        }
    }

    /// One that is broken decides.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Ruling::Broken(_), _) | (_, Ruling::Holds) => self,
            (Ruling::Unknown(mine), Ruling::Unknown(theirs)) if mine >= theirs => self,
            (Ruling::Holds | Ruling::Unknown(_), _) => other,
        }
    }

    /// One that holds decides. Where both are broken, `other` says why.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Ruling::Holds, _) | (_, Ruling::Holds) => Ruling::Holds,
            (Ruling::Broken(_), _) => other,
            (Ruling::Unknown(_), Ruling::Broken(_)) => self,
            (Ruling::Unknown(_), Ruling::Unknown(_)) => self.and(other),
        }
    }
}

impl Rule {
    /// The containers that it is about, `Kind::Top` for both, or `None` if it looks at no member.
    pub fn container(&self) -> Option<Kind> {
        match self {
            Rule::Must { .. } | Rule::Nof { .. } | Rule::When { .. } => None,
            Rule::Contains { .. } => Some(Kind::List),
            Rule::Keys(_) => Some(Kind::Map),
            Rule::Members { .. } | Rule::Rest { .. } => Some(Kind::Top),
        }
    }

    /// `members` are those of the value, if it is of the kind that `container` names. The answer is unknown
    /// unless every way that the unknown conditions could turn out gives the same one.
    #[inline]
    pub fn apply<'r, M: Copy, E>(
        &'r self,
        members: Option<impl Iterator<Item = M>>,
        meets: &mut impl FnMut(Question<'r, M>) -> Result<Truth, E>,
    ) -> Result<Ruling<'r, M>, E> {
        let mut ask = |subject, slot, condition| {
            let question = Question { subject, slot, condition };
            Ok(match meets(question)? {
                Truth::Met => Ruling::Holds,
                Truth::NotMet => Ruling::Broken(Broken::Unmet(question)),
                Truth::Unknown(doubt) => Ruling::Unknown(doubt),
            })
        };
        let whole = Subject::Whole;
        match (self, members) {
            (Rule::Must { condition, .. }, _) => ask(whole, 0, condition),
            (Rule::Nof { count, conditions }, _) => {
                tally(count, conditions.iter().zip(0..).map(|(condition, slot)| ask(whole, slot, condition)))
            }
            (Rule::When { condition, then, otherwise }, _) => {
                let test = ask(whole, 0, condition)?;
                let mut branch = |is_met: bool| match otherwise {
                    _ if is_met => ask(whole, 1, then),
                    Some(otherwise) => ask(whole, 2, otherwise),
                    None => Ok(Ruling::Holds),
                };
                match test {
                    Ruling::Holds => branch(true),
                    Ruling::Broken(_) => branch(false),
                    Ruling::Unknown(_) => Ok(match (branch(true)?, branch(false)?) {
                        (same @ Ruling::Holds, Ruling::Holds)
                        | (same @ Ruling::Broken(_), Ruling::Broken(_)) => same,
                        _ => test,
                    }),
                }
            }
            (_, None) => Ok(Ruling::Broken(Broken::Domain)),
            (Rule::Contains { condition, count }, Some(members)) => {
                tally(count, members.map(|member| ask(Subject::Member(member), 0, condition)))
            }
            (Rule::Keys(condition), Some(members)) => {
                every(members.map(|member| ask(Subject::Key(member), 0, condition)))
            }
            (Rule::Members { key, condition }, Some(members)) => {
                every(members.map(|member| match ask(Subject::Key(member), 0, key)? {
                    Ruling::Broken(_) => Ok(Ruling::Holds),
                    Ruling::Holds => ask(Subject::Member(member), 1, condition),
                    unknown @ Ruling::Unknown(_) => {
                        Ok(unknown.or(ask(Subject::Member(member), 1, condition)?))
                    }
                }))
            }
            (Rule::Rest { condition, covered }, Some(members)) => every(members.map(|member| {
                let mut is_covered = Ruling::Broken(Broken::Domain);
                for (cover, slot) in covered.iter().zip(1..) {
                    is_covered = is_covered.or(ask(Subject::Key(member), slot, cover)?);
                    if let Ruling::Holds = is_covered {
                        return Ok(Ruling::Holds);
                    }
                }
                Ok(is_covered.or(ask(Subject::Member(member), 0, condition)?))
            })),
        }
    }
}

fn every<'r, M: Copy, E>(
    rulings: impl Iterator<Item = Result<Ruling<'r, M>, E>>,
) -> Result<Ruling<'r, M>, E> {
    let mut all = Ruling::Holds;
    for ruling in rulings {
        all = all.and(ruling?);
        if let Ruling::Broken(_) = all {
            break;
        }
    }
    Ok(all)
}

fn tally<'r, M: Copy, E>(
    allowed: &Limits,
    rulings: impl Iterator<Item = Result<Ruling<'r, M>, E>>,
) -> Result<Ruling<'r, M>, E> {
    let (mut met, mut unknown, mut doubt) = (0, 0, Ruling::Holds);
    for ruling in rulings {
        match ruling? {
            Ruling::Holds => met += 1,
            Ruling::Broken(_) => {}
            ruling @ Ruling::Unknown(_) => (unknown, doubt) = (unknown + 1, doubt.and(ruling)),
        }
    }
    Ok(match (met..=met + unknown).filter(|count| allowed.admits_count(*count)).count() {
        0 => Ruling::Broken(Broken::Count(met)),
        admitted if admitted > unknown => Ruling::Holds,
        _ => doubt,
    })
}
