//! Frozen values: what evaluation leaves, and what every verb reads.

mod canon;
mod document;
mod generate;
mod limits;
mod residual;
mod summary;
mod unmet;
mod written;

use std::sync::{Arc, OnceLock, Weak};

pub use canon::Style;
pub(crate) use canon::{Printer, as_operand, describe_kind, meet_of, shorten};
pub(crate) use document::{declare_aliases, print_document, rewrite_mentions, without_mentions};
pub use generate::Layout;
pub use limits::{Bound, Breach, Limits};
pub use residual::{Arm, Generator, Op, Read, Residual};
pub use summary::{FrameRead, Summary};
pub(crate) use written::Written;

use smallvec::{SmallVec, smallvec};

use crate::{Error, Kind, Path, Scalar, Site, Step, Text};

/// Everything that the document says about one position, met into one value.
#[derive(Clone, Debug)]
pub struct Value {
    pub shape: Shape,
    /// The atoms that need no other value. A `Scalar` has passed its own, and a `Choice` keeps them in
    /// its alternatives.
    pub limits: Option<Arc<Limits>>,
    /// The atoms that hold conditions. They too are gone from a `Scalar` and a `Choice`.
    pub checks: Vec<Check>,
    pub marks: Marks,
    pub notes: Option<Arc<Notes>>,
    pub link: Option<Arc<Link>>,
    /// Where the value, or the first thing said about it, was written.
    pub site: Site,
    /// The reference that brought it, if it is a plain copy of a recursive definition. Canon prints that.
    pub name: Option<Arc<str>>,
    /// An atom that this container breaks as it stands. It may yet grow, so only generation refuses.
    pub(crate) unmet: Option<Unmet>,
    pub(crate) summary: Summary,
}

#[derive(Clone, Debug)]
pub enum Shape {
    /// Admits nothing. A sound model has these only in templates and conditions, and where data may
    /// change the answer.
    Conflict(Arc<Error>),
    /// A `maybe()` that found nothing. It admits anything and asks for nothing.
    Absent,
    Scalar(Scalar),
    /// Any value of the kind that passes the limits and checks. `Kind::Top` is every kind.
    Kind(Kind),
    Map(Map),
    List(List),
    /// Alternatives, or a lone default.
    Choice(Choice),
    /// A use of a value from inside itself.
    Recursion(Recursion),
    /// Expressions that wait for data. Nothing may be admitted here until they are settled.
    Waiting(Waiting),
}

#[derive(Clone, Debug)]
pub struct Map {
    /// In code-point order of their keys, each with the template already met in.
    pub fields: Arc<[Field]>,
    /// What a key that is not among the fields must meet.
    pub template: Option<Template>,
    /// Where the map was closed, if it was: it admits no other key.
    pub closed: Option<Site>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub key: Text,
    pub optional: bool,
    /// Only a template asks for this key.
    pub templated: bool,
    /// Where the key was first written. Sorting by this gives the author's order.
    pub site: Site,
    pub value: Arc<Value>,
    /// For an optional key of which more is said than what `meta` gave a default.
    pub own_defaults: Option<Arc<[OwnDefault]>>,
}

/// What a tool takes for a key that is left out, and the value that was annotated with it.
#[derive(Clone, Debug)]
pub struct OwnDefault {
    pub default: Arc<Value>,
    pub annotated: Arc<Value>,
}

#[derive(Clone, Debug)]
pub struct List {
    /// Each with the template already met in. Hidden and absent items keep their places.
    pub items: Arc<[Arc<Value>]>,
    /// What each further item must meet.
    pub template: Option<Template>,
    /// Where the list was closed, if it was: it admits no further item.
    pub closed: Option<Site>,
    /// A list in an alternative that has no template: any other length is a conflict.
    pub exact: bool,
}

#[derive(Clone, Debug)]
pub struct Template {
    /// An instance for a member whose key is not known.
    pub value: Arc<Value>,
    /// Its canon, which keeps references and calls as they were written.
    pub(crate) text: Written,
}

#[derive(Clone, Debug)]
pub struct Choice {
    /// The choice admits what any of these admits, the implied ones included.
    pub alternatives: Arc<[Alternative]>,
    /// They are what is left of a meet of unions, so the hash form sorts them.
    pub(crate) multiplied: bool,
}

#[derive(Clone, Debug)]
pub struct Alternative {
    /// The number of stars: 0 is no default, 1 the strongest, 2 the next.
    pub rank: u8,
    /// Not written, but what the default before it admits as an override: `integer` for a lone `*1`.
    pub implied: bool,
    pub value: Arc<Value>,
}

#[derive(Clone, Debug)]
pub struct Recursion {
    /// A reference as written, or an alias's name with its `%`.
    pub name: Text,
    pub(crate) text: Written,
    pub(crate) vertex: u32,
    pub(crate) target: Arc<OnceLock<Weak<Value>>>,
}

#[derive(Clone, Debug)]
pub struct Waiting {
    pub residuals: Vec<Residual>,
    /// What else is said here. The value admits no more than this does.
    pub known: Arc<Value>,
    /// What is said here besides the expressions.
    pub(crate) rest: Arc<Value>,
    /// In a form: the expressions were written in an alternative, which holds their lists to their lengths.
    pub(crate) is_exact: bool,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub rule: Rule,
    pub site: Site,
}

/// An atom with conditions. A condition fills nothing: an absent required key means "not met".
#[derive(Clone, Debug)]
pub enum Rule {
    Must {
        condition: Arc<Value>,
        message: Text,
    },
    /// The number of conditions met passes `count`.
    Nof {
        count: Arc<Limits>,
        conditions: Vec<Arc<Value>>,
    },
    When {
        condition: Arc<Value>,
        then: Arc<Value>,
        otherwise: Option<Arc<Value>>,
    },
    /// A list in which the number of members that meet the condition passes `count`.
    Contains {
        condition: Arc<Value>,
        count: Arc<Limits>,
    },
    /// A map whose every key meets the condition.
    Keys(Arc<Value>),
    /// A map or list in which each member whose key, or integer index, meets `key` meets the condition.
    Members {
        key: Arc<Value>,
        condition: Arc<Value>,
    },
    /// A map or list in which each member whose key or index meets none of `covered` meets the condition.
    Rest {
        condition: Arc<Value>,
        covered: Vec<Arc<Value>>,
    },
}

/// A marked field or item is left out of generated JSON, and data need not supply it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    pub typed: bool,
    pub hidden: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub deprecation: Option<Deprecation>,
    /// The fields of `meta()`, in code-point order: `default`, `description`, `examples`, `format`, `title`.
    pub meta: Vec<(Text, Arc<Value>)>,
    /// With a `default` from one call of `meta()`: the value in that call.
    pub(crate) annotated: Option<crate::engine::Conjunct>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deprecation {
    pub message: Option<Text>,
    pub replacement: Option<Text>,
    pub since: Option<Text>,
}

/// What `refer`, `rel`, `acyclic` and `inverse` say of a position. Only an address is admitted under a
/// `refer` or `rel`, and text in inert data is never one.
#[derive(Clone, Debug, Default)]
pub struct Link {
    pub refer: bool,
    pub relation: bool,
    pub acyclic: bool,
    pub inverses: Vec<Text>,
    /// The `rel()` stands on the container that holds this address.
    pub(crate) is_member: bool,
    pub(crate) calls: Vec<Written>,
    pub(crate) demands: Vec<crate::engine::Conjunct>,
}

/// The atom that a container breaks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unmet {
    Limits,
    Check(u32),
}

impl Marks {
    pub fn any(self) -> bool {
        self.typed || self.hidden
    }
}

impl Notes {
    /// `outer` wins where both speak.
    pub(crate) fn overridden(&self, outer: &Notes) -> Notes {
        let deprecation = match (&outer.deprecation, &self.deprecation) {
            (Some(outer), Some(inner)) => Some(Deprecation {
                message: outer.message.as_ref().or(inner.message.as_ref()).cloned(),
                replacement: outer.replacement.as_ref().or(inner.replacement.as_ref()).cloned(),
                since: outer.since.as_ref().or(inner.since.as_ref()).cloned(),
            }),
            (outer, inner) => outer.as_ref().or(inner.as_ref()).cloned(),
        };
        let mut meta: Vec<_> = outer.meta.iter().chain(&self.meta).cloned().collect();
        meta.sort_by(|a, b| a.0.cmp(&b.0));
        meta.dedup_by(|a, b| a.0 == b.0);
        Notes { deprecation, meta, annotated: outer.annotated.as_ref().or(self.annotated.as_ref()).cloned() }
    }

    /// Where both speak the greater text wins, so that their order does not matter.
    pub(crate) fn merged(&self, other: &Notes) -> Notes {
        let deprecation = match (self.deprecation.clone(), other.deprecation.clone()) {
            (Some(a), Some(b)) => Some(Deprecation {
                message: a.message.max(b.message),
                replacement: a.replacement.max(b.replacement),
                since: a.since.max(b.since),
            }),
            (a, b) => a.or(b),
        };
        let mut meta: Vec<_> = self.meta.iter().chain(&other.meta).cloned().collect();
        meta.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| b.1.pinned_canon().cmp(&a.1.pinned_canon())));
        meta.dedup_by(|a, b| a.0 == b.0);
        let default = |meta: &[(Text, Arc<Value>)]| meta.first().map(|(_, value)| Arc::as_ptr(value));
        let annotated = [self, other]
            .into_iter()
            .filter(|notes| default(&notes.meta) == default(&meta))
            .find_map(|notes| notes.annotated.clone());
        Notes { deprecation, meta, annotated }
    }
}

impl Map {
    pub fn field(&self, key: &str) -> Option<&Field> {
        let index = self.fields.binary_search_by(|field| field.key.as_str().cmp(key)).ok()?;
        self.fields.get(index)
    }
}

impl Choice {
    /// The strongest default.
    pub fn default(&self) -> Option<&Arc<Value>> {
        let defaults =
            self.alternatives.iter().filter(|alternative| alternative.rank > 0 && !alternative.implied);
        defaults.min_by_key(|alternative| alternative.rank).map(|alternative| &alternative.value)
    }

    /// The alternatives that the author wrote.
    pub fn written(&self) -> impl Iterator<Item = &Alternative> {
        self.alternatives.iter().filter(|alternative| !alternative.implied)
    }
}

impl Recursion {
    /// The value that is used here. `None` only once its model has been dropped.
    pub fn target(&self) -> Option<Arc<Value>> {
        self.target.get()?.upgrade()
    }
}

impl Rule {
    /// Every value that the rule holds.
    pub fn conditions(&self) -> SmallVec<[&Arc<Value>; 3]> {
        self.framed_conditions().into_iter().map(|(condition, _)| condition).collect()
    }

    /// Each with 1 if it judges a member, and so stands in the container's frame.
    pub(crate) fn framed_conditions(&self) -> SmallVec<[(&Arc<Value>, u32); 3]> {
        let beside = |condition| (condition, 0);
        match self {
            Rule::Must { condition, .. } | Rule::Keys(condition) => smallvec![(condition, 0)],
            Rule::Nof { conditions, .. } => conditions.iter().map(beside).collect(),
            Rule::When { condition, then, otherwise } => {
                [condition, then].into_iter().chain(otherwise).map(beside).collect()
            }
            Rule::Contains { condition, .. } => smallvec![(condition, 1)],
            Rule::Members { key, condition } => smallvec![(key, 0), (condition, 1)],
            Rule::Rest { condition, covered } => {
                std::iter::once((condition, 1)).chain(covered.iter().map(beside)).collect()
            }
        }
    }
}

impl Value {
    /// The declared field or item at a step. A choice is entered by its default.
    pub fn child(&self, step: &Step) -> Option<&Arc<Value>> {
        match &self.shape {
            Shape::Map(map) => map.field(&step.text()).map(|field| &field.value),
            Shape::List(list) => list.items.get(step.index()?),
            Shape::Choice(choice) => choice.default()?.child(step),
            Shape::Waiting(waiting) => waiting.known.child(step),
            Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) | Shape::Recursion(_) => {
                None
            }
        }
    }

    /// The declared fields or items, marked and optional ones included.
    pub fn children(&self) -> Vec<(Step, &Arc<Value>)> {
        match &self.shape {
            Shape::Map(map) => {
                map.fields.iter().map(|field| (Step::Key(field.key.clone()), &field.value)).collect()
            }
            Shape::List(list) => {
                list.items.iter().zip(0..).map(|(item, index)| (Step::Index(index), item)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The fields that this schema, or some alternative of it, has at its own level.
    pub fn declared_fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        self.gather_fields(0, &mut fields);
        fields
    }

    fn gather_fields(&self, depth: usize, fields: &mut Vec<Field>) {
        let mut descend = |inner: &Value| crate::deeper(depth, || inner.gather_fields(depth + 1, fields));
        match &self.shape {
            Shape::Map(map) => fields.extend(map.fields.iter().cloned()),
            Shape::Choice(choice) => choice.written().for_each(|alternative| descend(&alternative.value)),
            Shape::Waiting(waiting) => waiting.known.gather_fields(depth, fields),
            Shape::Recursion(recursion) if depth == 0 => {
                recursion.target().iter().for_each(|inner| descend(inner))
            }
            Shape::Recursion(_)
            | Shape::Conflict(_)
            | Shape::Absent
            | Shape::Scalar(_)
            | Shape::Kind(_)
            | Shape::List(_) => {}
        }
    }

    pub fn descendant(self: &Arc<Self>, path: &Path) -> Option<&Arc<Value>> {
        path.steps().iter().try_fold(self, |value, step| value.child(step))
    }

    /// Whether data need never supply it: it is marked, absent, or a map that holds only definitions.
    pub fn is_unasked(&self) -> bool {
        self.marks.any() || matches!(self.shape, Shape::Absent) || self.holds_only_definitions()
    }

    fn holds_only_definitions(&self) -> bool {
        self.summary.has(Summary::DEFINITIONS) && self.limits.is_none() && self.checks.is_empty()
    }

    /// This value, or its default where it has one.
    pub fn settled(&self) -> &Value {
        match &self.shape {
            Shape::Choice(choice) => choice.default().map_or(self, |value| value.settled()),
            _ => self,
        }
    }

    /// The scalar that this value generates, if it generates one.
    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.settled().shape {
            Shape::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// A field of `meta()`, such as `description`.
    pub fn meta(&self, name: &str) -> Option<&Arc<Value>> {
        self.notes.as_ref()?.meta.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn deprecation(&self) -> Option<&Deprecation> {
        self.notes.as_ref()?.deprecation.as_ref()
    }
}
