//! Links between positions: what `refer` and `rel` demand of their targets, and the relations that they form.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::Write;
use crate::program::Origin;
use crate::value::Summary;
use crate::{Code, Error, Link, Path, Scalar, Shape, Site, Step, Text, Value, deeper};

/// One address under `refer` or `rel`.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The key of the field that holds it.
    pub relation: Text,
    /// The address's own position.
    pub at: Path,
    /// The map that has the field.
    pub from: Path,
    pub to: Path,
    /// By `rel()`, and not only by `refer()`.
    pub declared: bool,
    pub site: Site,
}

#[derive(Clone, Debug)]
pub struct RelationFault {
    pub code: Code,
    pub relation: Text,
    pub at: Path,
    /// A cycle's nodes, the first repeated at the end; or the source, the target and the inverse's name.
    pub detail: Vec<String>,
    pub site: Site,
}

/// What is asked of all links under keys of one name.
#[derive(Clone, Debug, Default)]
pub struct Relation {
    pub acyclic: bool,
    pub inverses: BTreeSet<Text>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Links {
    pub edges: Vec<Edge>,
    pub relations: BTreeMap<Text, Relation>,
    pub writes: Vec<Write>,
    pub unresolved: Vec<Error>,
}

/// Text without `$` or `.` in front is relative.
pub(crate) fn read_address(text: &str) -> Option<(Origin, Vec<Step>)> {
    let text = if text.starts_with(['$', '.']) { text.to_owned() } else { format!(".{text}") };
    let tree = aontu_syntax::parse(&text).ok()?;
    let aontu_syntax::ast::ExprKind::Reference(origin, names) = &tree.kind else { return None };
    let is_whole =
        tree.span.end as usize == text.len() && (text.contains('"') || !text.contains(char::is_whitespace));
    is_whole.then(|| (*origin, names.iter().map(|name| Step::from(&*name.text)).collect()))
}

impl Links {
    pub fn of(root: &Arc<Value>) -> Links {
        let mut links = Links::default();
        links.collect(root, root, &mut Path::default());
        links
    }

    fn collect(&mut self, root: &Arc<Value>, value: &Value, path: &mut Path) {
        let value = value.settled();
        if !value.summary.has(Summary::LINKED) {
            return;
        }
        if let Some(link) = &value.link {
            self.note(root, value, link, path);
        }
        for (step, child) in value.children() {
            path.push(step);
            deeper(path.steps().len(), || self.collect(root, child, path));
            path.pop();
        }
    }

    fn note(&mut self, root: &Arc<Value>, value: &Value, link: &Link, at: &Path) {
        let mut from = at.clone();
        if link.is_member {
            from.pop();
        }
        let relation = std::iter::from_fn(|| from.pop())
            .find(|step| matches!(step, Step::Key(_)))
            .map(|step| step.key())
            .unwrap_or_default();
        if link.relation || link.acyclic || !link.inverses.is_empty() {
            let demands = self.relations.entry(relation.clone()).or_default();
            demands.acyclic |= link.acyclic;
            demands.inverses.extend(link.inverses.iter().cloned());
        }
        let (Shape::Scalar(Scalar::Address(address)), true) = (&value.shape, link.refer || link.relation)
        else {
            return;
        };
        let Some(to) = resolve(root, address, at) else {
            let code = if link.relation { Code::RelUnresolved } else { Code::ReferUnresolved };
            return self.unresolved.push(
                Error::new(code, at.clone(), format!("the link to {address} names nothing"))
                    .at(value.site, value.canon()),
            );
        };
        self.writes.extend(
            link.demands.iter().map(|demand| Write { path: to.clone(), conjunct: Some(demand.clone()) }),
        );
        self.edges.push(Edge {
            relation,
            at: at.clone(),
            from,
            to,
            declared: link.relation,
            site: value.site,
        });
    }

    /// In the order of their positions.
    pub fn faults(&self) -> Vec<RelationFault> {
        let mut faults = Vec::new();
        let present: BTreeSet<_> =
            self.edges.iter().map(|edge| (&edge.relation, &edge.from, &edge.to)).collect();
        let mut by_relation: BTreeMap<&Text, Vec<&Edge>> = BTreeMap::new();
        self.edges.iter().for_each(|edge| by_relation.entry(&edge.relation).or_default().push(edge));
        for (name, edges) in by_relation {
            let Some(relation) = self.relations.get(name) else { continue };
            let fault = |code, edge: &Edge, detail| RelationFault {
                code,
                relation: name.clone(),
                at: edge.at.clone(),
                detail,
                site: edge.site,
            };
            if let Some(cycle @ [first, ..]) =
                relation.acyclic.then(|| first_cycle(&edges)).flatten().as_deref()
            {
                let nodes = cycle.iter().map(|edge| &edge.from).chain([&first.from]);
                faults.push(fault(Code::RelationCycle, first, nodes.map(Path::to_string).collect()));
            }
            for (edge, inverse) in
                edges.iter().flat_map(|edge| relation.inverses.iter().map(move |inverse| (edge, inverse)))
            {
                if !present.contains(&(inverse, &edge.to, &edge.from)) {
                    faults.push(fault(
                        Code::RelationInverseMissing,
                        edge,
                        vec![edge.from.to_string(), edge.to.to_string(), inverse.to_string()],
                    ));
                }
            }
        }
        faults.sort_by(|a, b| a.at.cmp(&b.at));
        faults
    }
}

impl RelationFault {
    pub(crate) fn error(&self) -> Error {
        let detail = match self.detail.as_slice() {
            [from, to, inverse] if self.code == Code::RelationInverseMissing => {
                format!("{to} does not link back to {from} under {inverse}")
            }
            nodes => format!("{} has the cycle {}", self.relation, nodes.join(" -> ")),
        };
        Error::new(self.code, self.at.clone(), detail).at(self.site, "")
    }
}

/// The position that an address at `at` names, if it exists.
fn resolve(root: &Arc<Value>, address: &str, at: &Path) -> Option<Path> {
    let (origin, steps) = read_address(address)?;
    let kept = match origin {
        Origin::Root => 0,
        Origin::Up(levels) => at.steps().len().checked_sub(levels as usize + 1)?,
    };
    let (mut value, mut path) = (root, Path::default());
    for step in at.steps().iter().take(kept).chain(&steps) {
        let is_list = matches!(value.settled().shape, Shape::List(_));
        value = value.child(step).filter(|child| !matches!(child.shape, Shape::Absent))?;
        path.push(if is_list { Step::Index(u32::try_from(step.index()?).ok()?) } else { step.clone() });
    }
    Some(path)
}

/// A depth-first search in path order, without recursion, as a relation may be a very long chain.
fn first_cycle<'e>(edges: &[&'e Edge]) -> Option<Vec<&'e Edge>> {
    let mut outgoing: BTreeMap<&Path, Vec<&Edge>> = BTreeMap::new();
    edges.iter().for_each(|edge| outgoing.entry(&edge.from).or_default().push(edge));
    let mut finished = BTreeSet::new();
    for start in outgoing.keys() {
        let (mut stack, mut route) = (vec![(*start, 0)], Vec::<&Edge>::new());
        let mut on_route = BTreeMap::from([(*start, 0)]);
        while let Some((node, next)) = stack.last_mut() {
            let edge =
                outgoing.get(*node).and_then(|edges| edges.get(*next)).filter(|_| !finished.contains(*node));
            *next += 1;
            let Some(edge) = edge else {
                finished.insert(*node);
                on_route.remove(*node);
                stack.pop();
                route.pop();
                continue;
            };
            route.push(edge);
            if let Some(first) = on_route.insert(&edge.to, route.len()) {
                return Some(route.split_off(first));
            }
            stack.push((&edge.to, 0));
        }
    }
    None
}
