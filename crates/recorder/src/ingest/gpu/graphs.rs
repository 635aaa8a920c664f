//! Finds the node of a graph that a piece of work belongs to, and so the range of its capture.
//!
//! CUDA numbers its nodes. HIP does not, so there the third run of a kernel in a replay is taken
//! to be the third node that was captured with that kernel, and likewise for copies and fills.

use rustc_hash::FxHashMap;
use spanwise_trace::{Event, Kind, NameId, Recent};
use std::collections::VecDeque;

/// An instance is a copy of its graph, which may be a copy of a child graph, and so on.
const MAX_COPIES: usize = 16;
/// Replays of one graph whose work may arrive mixed.
const MAX_REPLAYS: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub range: NameId,
    /// A kernel's, if it is known, or the direction of a copy.
    pub name: NameId,
    pub bytes: u64,
}

/// The graph's number, and the node's within it.
pub type Found = (u32, u32, Node);

/// What tells unnumbered nodes apart.
type Likeness = (Kind, NameId);

fn likeness(kind: Kind, name: NameId) -> Likeness {
    (kind, if kind == Kind::Kernel { name } else { NameId(0) })
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    /// The nodes after these were first seen in a replay.
    captured: usize,
    alike: FxHashMap<Likeness, Vec<u32>>,
    /// By correlation: how much work of each likeness has come.
    replays: VecDeque<(u64, FxHashMap<Likeness, usize>)>,
}

#[derive(Clone, Copy)]
enum Origin {
    Range(NameId),
    CopyOf(u64),
}

#[derive(Default)]
pub struct Graphs {
    origins: Recent<u64, Origin, { 1 << 19 }>,
    unnumbered: Recent<u32, Graph, { 1 << 12 }>,
}

impl Graphs {
    pub fn made(&mut self, node: u64, range: NameId) {
        if range != NameId(0) && self.origins.get(&node).is_none() {
            self.origins.insert(node, Origin::Range(range));
        }
    }

    pub fn copied(&mut self, node: u64, from: u64) {
        self.origins.insert(node, Origin::CopyOf(from));
    }

    pub fn numbered(&mut self, number: u64) -> Found {
        let (mut next, mut range) = (number, NameId(0));
        for _ in 0..MAX_COPIES {
            match self.origins.refresh(&next) {
                Some(&mut Origin::CopyOf(from)) => next = from,
                Some(&mut Origin::Range(name)) => {
                    range = name;
                    break;
                }
                None => break,
            }
        }
        ((number >> 32) as u32, number as u32, Node { range, ..Node::default() })
    }

    pub fn captured(&mut self, graph: u32, kind: Kind, node: Node) {
        let graph = self.unnumbered.refresh_or_default(graph);
        graph.add(likeness(kind, node.name), node);
        graph.captured = graph.nodes.len();
    }

    /// Zero if the graph was not captured.
    pub fn captured_nodes(&self, graph: u32) -> usize {
        self.unnumbered.get(&graph).map_or(0, |graph| graph.captured)
    }

    pub fn next_of_replay(&mut self, number: u32, work: &Event) -> Found {
        let graph = self.unnumbered.refresh_or_default(number);
        let (named, nameless) = (likeness(work.kind, work.name), (work.kind, NameId(0)));
        let only_nameless =
            !graph.alike.contains_key(&named) && graph.alike.contains_key(&nameless);
        let likeness = if only_nameless { nameless } else { named };
        let earlier = graph.count(work.correlation, likeness);
        let known = graph.alike.get(&likeness).and_then(|alike| alike.get(earlier)).copied();
        let index = known.unwrap_or_else(|| graph.add(likeness, Node::default()));
        (number, index, graph.nodes[index as usize])
    }
}

impl Graph {
    fn add(&mut self, likeness: Likeness, node: Node) -> u32 {
        let index = self.nodes.len() as u32;
        self.nodes.push(node);
        self.alike.entry(likeness).or_default().push(index);
        index
    }

    /// Returns the count from before.
    fn count(&mut self, replay: u64, likeness: Likeness) -> usize {
        let place =
            self.replays.iter().position(|(known, _)| *known == replay).unwrap_or_else(|| {
                self.replays.truncate(MAX_REPLAYS - 1);
                self.replays.push_front((replay, FxHashMap::default()));
                0
            });
        let count = self.replays[place].1.entry(likeness).or_default();
        std::mem::replace(count, *count + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_that_finish_out_of_order_keep_their_nodes() {
        let mut graphs = Graphs::default();
        for (name, range) in [(1, 11), (2, 12), (1, 13)] {
            graphs.captured(
                7,
                Kind::Kernel,
                Node { name: NameId(name), range: NameId(range), bytes: 0 },
            );
        }
        let found = [(100, 2), (100, 1), (101, 1), (100, 1), (100, 3), (101, 3)].map(
            |(correlation, name)| {
                let work = Event {
                    correlation,
                    name: NameId(name),
                    kind: Kind::Kernel,
                    ..Event::default()
                };
                let (_, index, node) = graphs.next_of_replay(7, &work);
                (index, node.range.0)
            },
        );
        assert_eq!(found, [(1, 12), (0, 11), (0, 11), (2, 13), (3, 0), (3, 0)]);
    }

    #[test]
    fn a_copy_has_its_originals_range_whichever_is_heard_of_first() {
        let mut graphs = Graphs::default();
        graphs.copied(2 << 32 | 5, 1 << 32 | 5);
        graphs.made(2 << 32 | 5, NameId(8));
        graphs.made(1 << 32 | 5, NameId(9));
        let (graph, index, node) = graphs.numbered(2 << 32 | 5);
        assert_eq!((graph, index, node.range), (2, 5, NameId(9)));
    }
}
