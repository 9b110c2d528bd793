//! The model's links as a graph of numbered nodes, which the tree, matrix and graph views draw.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use aontu_eval::{Code, Edge, Error, Path, Scalar, Shape, Step, Value, deeper};

use super::{Drawing, refusal};

/// Nodes are numbered in the order of their labels.
pub struct Graph {
    pub nodes: Vec<Node>,
    /// Each once, in order.
    pub links: Vec<Link>,
}

pub struct Node {
    pub path: Path,
    /// The shortest tail of its path that no other node's has.
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub relation: String,
}

impl Drawing<'_> {
    /// The links of the relations asked for, or of all, with both ends under the anchor.
    pub(super) fn links(&mut self) -> Result<Graph, Error> {
        let (model, request) = (self.model, self.request);
        model.at(&request.at)?;
        let (hidden, shown): (Vec<&Edge>, Vec<&Edge>) =
            model.edges().iter().partition(|edge| is_hidden(model.root(), &edge.at));
        self.lose(
            "hidden_contribution",
            hidden.len(),
            hidden.iter().map(|edge| edge.at.to_string()).collect(),
        );

        let mut undecided = BTreeSet::new();
        if !model.relations().is_empty() || !model.edges().is_empty() {
            find_undecided(model.root(), false, &mut Path::default(), &mut undecided);
        }
        self.lose("edges_in_disjunct", undecided.len(), undecided.iter().map(Path::to_string).collect());

        let within: Vec<&Edge> = shown
            .into_iter()
            .filter(|edge| request.at.contains(&edge.from) && request.at.contains(&edge.to))
            .collect();
        let distinct: BTreeSet<(&Path, &Path, &str)> =
            within.iter().map(|edge| (&edge.from, &edge.to, edge.relation.as_str())).collect();
        let account = format!("{} links are written, and {} of them differ", within.len(), distinct.len());
        self.lose("edges_deduped", within.len() - distinct.len(), vec![account]);

        let known: BTreeSet<&str> = distinct.iter().map(|(.., relation)| *relation).collect();
        if let Some(unknown) = request.relations.iter().find(|name| !known.contains(name.as_str())) {
            let note = (!known.is_empty()).then(|| {
                format!("the relations with links are {}", Vec::from_iter(known.clone()).join(", "))
            });
            return Err(
                refusal(Code::ViewRelationUnknown, format!("no link is named {unknown:?}")).with_note(note)
            );
        }
        let is_asked = |relation: &str| {
            request.relations.is_empty() || request.relations.iter().any(|name| name == relation)
        };
        Ok(Graph::new(distinct.into_iter().filter(|(.., relation)| is_asked(relation)).collect()))
    }

    /// The names under which a link of this relation must be mirrored.
    pub(super) fn inverses(&self, relation: &str) -> impl Iterator<Item = &str> {
        self.model
            .relations()
            .get(relation)
            .into_iter()
            .flat_map(|relation| &relation.inverses)
            .map(|name| name.as_str())
    }
}

impl Graph {
    fn new(edges: Vec<(&Path, &Path, &str)>) -> Graph {
        let paths: BTreeSet<&Path> = edges.iter().flat_map(|(from, to, _)| [*from, *to]).collect();
        let mut tails: HashMap<&[Step], usize> = HashMap::new();
        for steps in paths.iter().map(|path| path.steps()) {
            (0..steps.len()).for_each(|start| *tails.entry(&steps[start..]).or_default() += 1);
        }
        let label = |path: &Path| {
            let tail = (0..path.steps().len())
                .rev()
                .map(|start| &path.steps()[start..])
                .find(|tail| tails.get(tail) == Some(&1));
            tail.map_or_else(
                || path.to_string(),
                |tail| tail.iter().map(Step::to_string).collect::<Vec<_>>().join("."),
            )
        };
        let mut nodes: Vec<Node> =
            paths.iter().map(|&path| Node { path: path.clone(), label: label(path) }).collect();
        nodes.sort_by(|a, b| a.label.cmp(&b.label));
        let numbers: BTreeMap<&Path, usize> = nodes.iter().map(|node| &node.path).zip(0..).collect();
        let link = |(from, to, relation): &(&Path, &Path, &str)| {
            Some(Link { from: *numbers.get(from)?, to: *numbers.get(to)?, relation: (*relation).into() })
        };
        let mut links: Vec<Link> = edges.iter().filter_map(link).collect();
        links.sort();
        Graph { nodes, links }
    }

    /// Each node's targets, in order.
    pub fn targets(&self) -> Vec<BTreeSet<usize>> {
        let mut targets = vec![BTreeSet::new(); self.nodes.len()];
        self.links.iter().for_each(|link| _ = targets[link.from].insert(link.to));
        targets
    }
}

/// The nodes that can be reached from these by one link or more.
pub fn reachable(targets: &[BTreeSet<usize>], starts: &[usize]) -> HashSet<usize> {
    let (mut reached, mut open) = (HashSet::new(), starts.to_vec());
    while let Some(node) = open.pop() {
        open.extend(targets[node].iter().filter(|&&target| reached.insert(target)));
    }
    reached
}

fn is_hidden(root: &Value, at: &Path) -> bool {
    let mut way =
        at.steps().iter().scan(root, |value, step| value.child(step).inspect(|child| *value = child));
    way.any(|value| value.marks.hidden)
}

/// The positions of links that lie in alternatives with no default, and so are no edges yet.
fn find_undecided(value: &Value, in_choice: bool, path: &mut Path, found: &mut BTreeSet<Path>) {
    match &value.settled().shape {
        Shape::Scalar(Scalar::Address(_)) if in_choice && value.link.is_some() => {
            _ = found.insert(path.clone())
        }
        Shape::Choice(choice) => {
            choice.written().for_each(|alternative| find_undecided(&alternative.value, true, path, found))
        }
        _ => {
            for (step, child) in value.settled().children() {
                path.push(step);
                deeper(path.steps().len(), || find_undecided(child, in_choice, path, found));
                path.pop();
            }
        }
    }
}
