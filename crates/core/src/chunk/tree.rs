//! Cuts a payload into chunks.

use std::{cell::RefCell, ops::Range};

use foldhash::HashMap;

use super::{BRANCH, ChunkStore, Root, Roots, Snapshot, children, manifest};
use crate::{
    Hash,
    hash::scatter,
    interrupt::Cancellable,
    payload::{Field, Layout, Payload},
};

/// The rule for ending a chunk. After `at_least` units their hashes decide. At the weight `at_most` it always ends.
struct Rule {
    at_least: usize,
    one_in: u32,
    at_most: usize,
}

/// About six groups to a leaf. Smaller leaves cost more in row overhead than they save in text stored again.
const LEAF: Rule = Rule { at_least: 3, one_in: 4, at_most: 8192 };
/// A diff reads all the findings, and the whole of a group that changed, so fewer and larger leaves serve those better.
const READ_WHOLE: Rule = Rule { at_least: 24, one_in: 16, ..LEAF };
/// Every change stores a new root. Up to this many children, that costs less than another level of branches.
const WIDEST_ROOT: usize = 24;
/// About eleven children to a branch.
const FAN: Rule = Rule { at_least: 4, one_in: 8, at_most: 64 };

/// A unit is never split. Its `chance` is a hash of its identity, so that editing a value moves no chunk boundary.
struct Unit {
    weight: usize,
    chance: u32,
}

impl Rule {
    /// A unit that reaches the weight limit by itself stands alone, so that a neighbour's change does not copy it.
    fn runs(&self, units: impl Iterator<Item = Unit>) -> Vec<Range<usize>> {
        let (mut runs, mut run, mut weight) = (Vec::new(), 0..0, 0);
        for unit in units.cancellable() {
            if unit.weight >= self.at_most && !run.is_empty() {
                runs.push(run.clone());
                run.start = run.end;
            }
            run.end += 1;
            weight += unit.weight;
            if weight >= self.at_most || (run.len() >= self.at_least && unit.chance % self.one_in == 0) {
                runs.push(run.clone());
                (run.start, weight) = (run.end, 0);
            }
        }
        runs.extend((!run.is_empty()).then_some(run));
        runs
    }
}

#[derive(Clone, Copy)]
struct Child {
    node: usize,
    chance: u32,
}

struct Node {
    id: Hash,
    body: Body,
}

enum Body {
    /// Bytes of the payload's text, to be put in brackets.
    Leaf(Range<usize>),
    /// The children's places among the nodes.
    Branch(Box<[usize]>),
}

/// A payload's chunks, which borrow its text.
pub struct Tree<'a> {
    payload: &'a Payload,
    roots: Roots,
    nodes: Vec<Node>,
    /// The places of the roots, and of the children of each branch fetched so far. Readers go from the top down and
    /// mostly stop early, so an index of every node would be wasted.
    reached: RefCell<HashMap<Hash, usize>>,
}

impl<'a> Tree<'a> {
    pub fn of(payload: &'a Payload) -> Self {
        let nodes = Vec::with_capacity(payload.canonical().len() / 1024 + 16);
        let mut tree = Self { payload, roots: Roots::default(), nodes, reached: RefCell::default() };
        for field in Field::ALL {
            let Some(layout) = payload.layout(field) else { continue };
            let (node, height) = tree.add_field(layout, if field == Field::Findings { READ_WHOLE } else { LEAF });
            let id = tree.nodes[node].id;
            tree.roots[field as usize] = Some(Root { id, height });
            tree.reached.get_mut().insert(id, node);
        }
        tree
    }

    pub fn payload(&self) -> &'a Payload {
        self.payload
    }

    /// The payload as it would read once stored.
    pub fn snapshot(&self) -> Snapshot<'_> {
        Snapshot::new(self.payload.id(), self.payload.case_id(), self.payload.version(), self.roots, self)
    }

    /// Each chunk that the store lacks, and last the manifest. A store that `has` a branch has all below it.
    pub fn missing(&self, mut has: impl FnMut(&Hash) -> bool) -> impl Iterator<Item = (Hash, Vec<u8>)> {
        let mut pending: Vec<Hash> = self.roots.iter().flatten().map(|root| root.id).collect();
        let mut seen = foldhash::HashSet::default();
        let chunks = std::iter::from_fn(move || {
            let id = std::iter::from_fn(|| pending.pop()).find(|id| {
                crate::interrupt::check();
                seen.insert(*id) && !has(id)
            })?;
            let body = self.fetch(&id).expect("a tree holds every chunk that it names");
            pending.extend(children(&body).into_iter().flatten());
            Some((id, body))
        });
        let id = self.payload.id();
        chunks.chain([(id, manifest::encode(&id, self.payload.case_id(), self.payload.version(), &self.roots))])
    }

    /// Returns the root's place and height.
    fn add_field(&mut self, layout: &Layout, rule: Rule) -> (usize, u8) {
        if layout.marks.is_empty() {
            return (self.add_leaf(0..0), 0);
        }
        let mut starts = vec![0];
        for group in layout.marks.chunk_by(|a, b| a.group == b.group).cancellable() {
            starts.push(starts[starts.len() - 1] + group.len());
        }
        let groups = starts
            .windows(2)
            .map(|group| Unit { weight: layout.span(group[0]..group[1]).len(), chance: layout.marks[group[0]].group });
        let segments = rule.runs(groups).into_iter().map(|run| {
            let items = starts[run.start]..starts[run.end];
            let (span, chance) = (layout.span(items.clone()), layout.marks[items.end - 1].group);
            let is_huge_group = run.len() == 1 && items.len() > 1 && span.len() >= LEAF.at_most;
            Child { node: if is_huge_group { self.add_huge_group(layout, items) } else { self.add_leaf(span) }, chance }
        });
        let segments = segments.collect();
        self.add_branches(segments)
    }

    /// Cuts between the claims of one huge group, so that a change to one of them does not store them all again.
    fn add_huge_group(&mut self, layout: &Layout, items: Range<usize>) -> usize {
        let text = self.payload.canonical();
        let item = |index: usize| &text[layout.span(index..index + 1)];
        let units = items.clone().map(item).map(|item| Unit { weight: item.len(), chance: scatter(item) });
        let leaves = READ_WHOLE.runs(units).into_iter().map(|run| items.start + run.start..items.start + run.end);
        let leaves = leaves
            .map(|run| Child { chance: scatter(item(run.end - 1)), node: self.add_leaf(layout.span(run)) })
            .collect();
        self.add_branches(leaves).0
    }

    fn add_leaf(&mut self, span: Range<usize>) -> usize {
        let id = Hash::of_parts(&[b"[", &self.payload.canonical()[span.clone()], b"]"]);
        self.nodes.push(Node { id, body: Body::Leaf(span) });
        self.nodes.len() - 1
    }

    fn add_branches(&mut self, mut level: Vec<Child>) -> (usize, u8) {
        let mut height = 0;
        while level.len() > WIDEST_ROOT {
            level.iter_mut().for_each(|child| child.chance = scatter(&child.chance.to_le_bytes()));
            let runs = FAN.runs(level.iter().map(|child| Unit { weight: 1, chance: child.chance }));
            level = runs.into_iter().map(|run| self.add_branch(&level[run])).collect();
            height += 1;
        }
        match level[..] {
            [only] => (only.node, height),
            _ => (self.add_branch(&level).node, height + 1),
        }
    }

    fn add_branch(&mut self, children: &[Child]) -> Child {
        let places: Box<[usize]> = children.iter().map(|child| child.node).collect();
        self.nodes.push(Node { id: Hash::of(&self.branch_body(&places)), body: Body::Branch(places) });
        Child { node: self.nodes.len() - 1, chance: children[children.len() - 1].chance }
    }

    fn branch_body(&self, children: &[usize]) -> Vec<u8> {
        let mut body = Vec::with_capacity(1 + 32 * children.len());
        body.push(BRANCH);
        children.iter().for_each(|child| body.extend_from_slice(&self.nodes[*child].id.0));
        body
    }
}

impl ChunkStore for Tree<'_> {
    fn fetch(&self, id: &Hash) -> Option<Vec<u8>> {
        let mut reached = self.reached.borrow_mut();
        Some(match &self.nodes[*reached.get(id)?].body {
            Body::Leaf(span) => [b"[", &self.payload.canonical()[span.clone()], b"]"].concat(),
            Body::Branch(children) => {
                reached.extend(children.iter().map(|child| (self.nodes[*child].id, *child)));
                self.branch_body(children)
            }
        })
    }
}
