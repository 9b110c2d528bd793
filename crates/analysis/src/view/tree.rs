//! `view tree`: what depends on what, each node expanded once.

use std::collections::{BTreeMap, BTreeSet};

use aontu_eval::{Code, Error, Path, deeper};

use super::Drawing;
use super::links::{Graph, Link, reachable};
use super::outline::Row;

struct Forest<'f> {
    graph: &'f Graph,
    /// Each node's targets, with the names of the relations that lead there.
    branches: Vec<BTreeMap<usize, String>>,
    /// The relations differ from branch to branch, so each says which it is.
    is_labelled: bool,
    expanded: Vec<bool>,
    is_ancestor: Vec<bool>,
    rows: Vec<Row>,
}

impl Drawing<'_> {
    pub(super) fn tree(&mut self) -> Result<String, Error> {
        let graph = self.links()?;
        let branches = branches(&graph);
        let targets: Vec<BTreeSet<usize>> =
            branches.iter().map(|branches| branches.keys().copied().collect()).collect();
        let asked = self
            .request
            .roots
            .iter()
            .map(|root| node_at(&graph, root))
            .collect::<Result<BTreeSet<usize>, _>>()?;
        let count = graph.nodes.len();
        let is_labelled = branches.iter().flat_map(BTreeMap::values).collect::<BTreeSet<_>>().len() > 1;
        let mut forest = Forest {
            graph: &graph,
            branches,
            is_labelled,
            expanded: vec![false; count],
            is_ancestor: vec![false; count],
            rows: Vec::new(),
        };
        if asked.is_empty() {
            self.fit(count)?;
            let pointed_at: BTreeSet<usize> = targets
                .iter()
                .enumerate()
                .flat_map(|(node, targets)| targets.iter().copied().filter(move |&target| target != node))
                .collect();
            for node in (0..count).filter(|node| !pointed_at.contains(node)).chain(0..count) {
                if !forest.expanded[node] {
                    forest.draw(node, 0, true, "");
                }
            }
        } else {
            let mut drawn = reachable(&targets, &Vec::from_iter(asked.clone()));
            drawn.extend(&asked);
            self.fit(drawn.len())?;
            asked.into_iter().for_each(|root| forest.draw(root, 0, true, ""));
        }
        Ok(self.outline("What each node links to", &forest.rows))
    }
}

impl Forest<'_> {
    fn draw(&mut self, node: usize, depth: usize, is_last: bool, relation: &str) {
        let ending = match self.branches[node].is_empty() {
            _ if self.is_ancestor[node] => "(cycle)",
            false if self.expanded[node] && depth > 0 => "(*)",
            _ => "",
        };
        let relation = if self.is_labelled && depth > 0 { format!("({relation})") } else { String::new() };
        let note = format!("{relation} {ending}").trim().into();
        self.rows.push(Row { depth, is_last, label: self.graph.nodes[node].label.clone(), note });
        self.expanded[node] = true;
        if ending.is_empty() {
            self.is_ancestor[node] = true;
            let branches = self.branches[node].clone();
            for (index, (target, relation)) in branches.iter().enumerate() {
                deeper(depth, || self.draw(*target, depth + 1, index + 1 == branches.len(), relation));
            }
            self.is_ancestor[node] = false;
        }
    }
}

/// Links of different names between two nodes make one branch, in the direction of the least name.
fn branches(graph: &Graph) -> Vec<BTreeMap<usize, String>> {
    let mut pairs: BTreeMap<(usize, usize), Vec<&Link>> = BTreeMap::new();
    graph.links.iter().for_each(|link| {
        pairs.entry((link.from.min(link.to), link.from.max(link.to))).or_default().push(link)
    });
    let mut branches = vec![BTreeMap::new(); graph.nodes.len()];
    for links in pairs.values() {
        let names: Vec<&str> =
            Vec::from_iter(links.iter().map(|link| link.relation.as_str()).collect::<BTreeSet<_>>());
        for link in links.iter().filter(|link| names.first() == Some(&link.relation.as_str())) {
            branches[link.from].insert(link.to, names.join("/"));
        }
    }
    branches
}

fn node_at(graph: &Graph, path: &Path) -> Result<usize, Error> {
    let found = graph.nodes.iter().position(|node| node.path.contains(path) && path.contains(&node.path));
    found.ok_or_else(|| {
        Error::new(Code::ReferUnresolved, path.clone(), "no link that is drawn starts or ends here")
    })
}
