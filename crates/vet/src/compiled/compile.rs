//! From a frozen value to nodes. A worklist, not recursion, so that no schema is too deep.

use std::ops::RangeInclusive;
use std::sync::Arc;

use aontu_data::Spelling;
use aontu_eval::{Choice, Kind, Limits, List, Map, Shape, Template, Value};
use foldhash::HashMap;

use super::{
    Across, AtomsNode, ChoiceNode, Expected, FieldNode, ListNode, MapNode, Node, NodeId, Others, Program,
};
use crate::judge::Member;
use crate::shared::{Literals, Setting, Tag, may_admit};

#[derive(Default)]
struct Compiler {
    nodes: Vec<Node>,
    /// By the value's address, and whether it is closed from outside.
    known: HashMap<(usize, bool), NodeId>,
    pending: Vec<(NodeId, Arc<Value>, bool)>,
    has_residuals: bool,
    is_policy: bool,
}

impl Program {
    pub fn new(root: &Arc<Value>, sealed: bool, setting: Setting) -> Program {
        let mut compiler = Compiler {
            has_residuals: setting.residuals > 0,
            is_policy: setting.is_policy,
            ..Compiler::default()
        };
        let (mut frames, mut framed) = (Vec::new(), Vec::new());
        compiler.id(root, sealed);
        while let Some((id, value, sealed)) = compiler.pending.pop() {
            compiler.nodes[id] = compiler.node(&value, sealed);
            if compiler.has_residuals {
                frames.resize(compiler.nodes.len(), None);
                frames[id] = setting.nearest_frame(value.summary());
                framed.resize(compiler.nodes.len(), true);
                framed[id] = compiler.is_framed(&value);
            }
        }
        Program { nodes: compiler.nodes, frames, framed, known: compiler.known, lead: None, setting }
    }
}

impl Compiler {
    fn id(&mut self, value: &Arc<Value>, sealed: bool) -> NodeId {
        *self.known.entry((Arc::as_ptr(value).addr(), sealed)).or_insert_with(|| {
            self.pending.push((self.nodes.len(), value.clone(), sealed));
            self.nodes.push(Node::Defer);
            self.nodes.len() - 1
        })
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn node(&mut self, value: &Arc<Value>, sealed: bool) -> Node {
        if value.link.is_some() {
            return Node::Defer;
        }
        // In a policy, a limit has to tell "not met" from "of another kind".
        let fused = fused_scalar(value).filter(|_| !self.is_policy);
        let has_atoms = !value.checks.is_empty() || (value.limits.is_some() && fused.is_none());
        let mut node = fused.unwrap_or_else(|| self.shape(value, sealed));
        if has_atoms {
            let conditions = value.checks.iter().map(|check| check.rule.conditions());
            let conditions = conditions
                .map(|all| all.into_iter().map(|condition| self.id(condition, false)).collect())
                .collect();
            let is_container = matches!(value.shape, Shape::Map(_) | Shape::List(_));
            let length = value
                .limits
                .as_deref()
                .filter(|limits| is_container && limits.domain().is_none())
                .and_then(length_range);
            node = Node::Atoms(Box::new(AtomsNode {
                shape: self.add(node),
                value: value.clone(),
                length,
                conditions,
            }));
        }
        if value.deprecation().is_some() { Node::Deprecated(self.add(node)) } else { node }
    }

    fn shape(&mut self, value: &Arc<Value>, sealed: bool) -> Node {
        match &value.shape {
            Shape::Conflict(error) if error.code.is_failure() => Node::Defer,
            Shape::Conflict(_) => Node::Literals(Literals::new(Vec::new()).into()),
            Shape::Waiting(_) if sealed => Node::Defer,
            Shape::Waiting(waiting) => {
                // The judge hands back the values that it comes to.
                value.values().for_each(|inner| _ = self.id(inner, false));
                Node::Waiting { value: value.clone(), known: self.id(&waiting.known, false) }
            }
            Shape::Kind(kind) if sealed && kind.covers(Kind::Map) => Node::Defer,
            Shape::Kind(Kind::String) => Node::Text { length: 0..=usize::MAX, form: None },
            Shape::Kind(Kind::Boolean) => Node::Boolean,
            Shape::Kind(kind) if Kind::Number.covers(*kind) => {
                Node::Number { whole: i64::MIN..=i64::MAX, kind: *kind, limits: None }
            }
            Shape::Kind(kind) => Node::Kind(*kind),
            Shape::Absent => Node::Kind(Kind::Top),
            Shape::Scalar(scalar) => Node::Literals(Literals::new(vec![(scalar.clone(), 0)]).into()),
            Shape::Map(map) => self.map(value, map, sealed),
            Shape::List(list) => self.list(value, list, sealed),
            Shape::Choice(choice) => self.choice(choice, sealed),
            Shape::Recursion(recursion) => {
                recursion.target().map_or(Node::Defer, |target| Node::Alias(self.id(&target, sealed)))
            }
        }
    }

    fn is_framed(&self, value: &Value) -> bool {
        self.has_residuals && (value.summary().waits() || value.summary().is_recursive())
    }

    fn others(&mut self, closed: bool, template: Option<&Template>) -> Others {
        match template {
            _ if closed => Others::Refused,
            Some(template) => Others::Template(self.id(&template.value, false)),
            None => Others::Admitted,
        }
    }

    fn map(&mut self, value: &Arc<Value>, map: &Map, sealed: bool) -> Node {
        let is_framed = self.is_framed(value);
        let (expected, others): (Vec<_>, Vec<_>) = (0..map.fields.len())
            .partition(|index| !Member::field(value, &map.fields[*index]).may_be_ignored());
        let bit = |place: usize| 1 << place.min(63);
        let mut fields = Vec::from_iter(expected.iter().chain(&others).enumerate().map(|(place, index)| {
            let (field, is_expected) = (&map.fields[*index], place < expected.len());
            (field, FieldNode { node: self.id(&field.value, false), place: bit(place), next: 0, is_expected })
        }));
        fields.sort_unstable_by_key(|(field, _)| field.site);
        fields.iter_mut().zip(1..).for_each(|((_, node), next)| node.next = next);
        let ignores_the_rest = others.is_empty() && !sealed && map.closed.is_none() && map.template.is_none();
        let mut node = Box::new(MapNode {
            fields: fields.iter().map(|(field, node)| (&field.key, *node)).collect(),
            written: fields.iter().map(|(field, node)| (Spelling::of_key("", &field.key), *node)).collect(),
            others: self.others(sealed || map.closed.is_some(), map.template.as_ref()),
            enough: if ignores_the_rest { expected.len() } else { usize::MAX },
            expected_places: (0..expected.len()).fold(0, |all, place| all | bit(place)),
            expected: expected.iter().map(|&field| Expected { field, absence: Default::default() }).collect(),
            across: None,
            value: value.clone(),
        });
        if (is_framed || !value.checks.is_empty()) && !self.is_policy {
            node.across = Across::of(&node, &mut |value| self.id(value, false)).map(Box::new);
        }
        if is_framed { Node::FramedMap(node) } else { Node::Map(node) }
    }

    fn list(&mut self, value: &Arc<Value>, list: &List, sealed: bool) -> Node {
        let closed = list.exact || list.closed.is_some() || (sealed && list.template.is_none());
        let node = if self.is_framed(value) { Node::FramedList } else { Node::List };
        node(Box::new(ListNode {
            items: list.items.iter().map(|item| self.id(item, false)).collect(),
            others: self.others(closed, list.template.as_ref()),
            expected: (0..list.items.len())
                .map(|field| Expected { field, absence: Default::default() })
                .collect(),
            value: value.clone(),
        }))
    }

    fn choice(&mut self, choice: &Choice, sealed: bool) -> Node {
        let values = || choice.alternatives.iter().map(|alternative| &alternative.value);
        // The first alternative that is met wins, so a literal may not overtake one that could warn.
        let may_warn = values().any(|value| {
            value.deprecation().is_some() || matches!(value.shape, Shape::Recursion(_) | Shape::Choice(_))
        });
        let (mut literals, mut scalars, mut lists, mut maps) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for value in values() {
            match &value.shape {
                Shape::Scalar(scalar) if !may_warn && is_bare(value) => literals.push((scalar.clone(), 0)),
                Shape::Map(_) | Shape::List(_) => {}
                _ => scalars.push(self.id(value, sealed)),
            }
            lists.extend(may_admit(value, Kind::List).then(|| self.id(value, sealed)));
            maps.extend(may_admit(value, Kind::Map).then(|| self.id(value, sealed)));
        }
        let literals = Literals::new(literals);
        if self.has_residuals {
            // The judge may try any of them, for a default or for a reference.
            values().for_each(|value| _ = self.id(value, false));
        }
        if scalars.is_empty() && lists.is_empty() && maps.is_empty() {
            return Node::Literals(literals.into());
        }
        let tag = if maps.len() > 1 { Tag::of(choice) } else { None };
        let tag = tag.map(|tag| (tag, values().map(|value| self.id(value, sealed)).collect()));
        Node::Choice(Box::new(ChoiceNode { literals, scalars, lists, maps, tag }))
    }
}

fn is_bare(value: &Value) -> bool {
    value.limits.is_none() && value.checks.is_empty() && value.link.is_none()
}

/// One node for a string or a number together with its limits.
fn fused_scalar(value: &Value) -> Option<Node> {
    let (Shape::Kind(kind), Some(limits)) = (&value.shape, &value.limits) else { return None };
    let Limits { lower, upper, excluded, multiples, patterns, formats, length: _, unique } = &**limits;
    match kind.meet(limits.domain().unwrap_or(Kind::Top))? {
        Kind::String
            if lower.is_none()
                && upper.is_none()
                && excluded.is_empty()
                && multiples.is_empty()
                && unique.is_empty() =>
        {
            Some(Node::Text {
                length: length_range(limits)?,
                form: (!patterns.is_empty() || !formats.is_empty()).then(|| limits.clone()),
            })
        }
        kind if Kind::Number.covers(kind) => {
            Some(Node::Number { whole: whole_range(limits)?, kind, limits: Some(limits.clone()) })
        }
        _ => None,
    }
}

/// The lengths that pass, if they are one range.
fn length_range(limits: &Limits) -> Option<RangeInclusive<usize>> {
    let Some((length, _)) = &limits.length else { return Some(0..=usize::MAX) };
    let (least, most) = whole_range(length)?.into_inner();
    Some(usize::try_from(least).unwrap_or(0)..=usize::try_from(most).ok()?)
}

/// The machine integers that pass, if the limits are numeric bounds and nothing else.
fn whole_range(limits: &Limits) -> Option<RangeInclusive<i64>> {
    let Limits { lower, upper, excluded, multiples, patterns, formats, length, unique } = limits;
    let has_more = excluded.len() + multiples.len() + patterns.len() + formats.len() + unique.len() > 0
        || length.is_some();
    let (least, most) = limits.whole_range();
    let least = if lower.is_some() { least?.to_i64()? } else { i64::MIN };
    let most = if upper.is_some() { most?.to_i64()? } else { i64::MAX };
    (!has_more).then_some(least..=most)
}
