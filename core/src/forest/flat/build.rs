//! Flattening trees.

use bytemuck::Zeroable;

use super::survey::{Answers, Survey};
use super::{FlatForest, FlatNode, FlatTree, LinearLeaves, Term};
use crate::forest::{Maker, Member, Model, Split, Test, Tree};
use crate::{Error, Result};

/// The most nodes, leaf values or linear terms in a forest.
const MAX_ENTRIES: usize = 1 << 30;

/// Stands in the queue for a place that holds the words of a set.
const NO_NODE: u32 = u32::MAX;

impl FlatForest {
    /// Flattens `members`, which are some of `model`'s trees.
    pub fn new(model: &Model, members: &[Member]) -> Result<Self> {
        let mut survey = Survey::new(matches!(model.maker(), Maker::Lightgbm { .. }));
        let node_count = members.iter().map(|member| member.tree.nodes.len()).sum();
        let value_count = members.iter().map(|member| member.tree.values.len()).sum();
        check_size(value_count)?;
        let (mut questions, mut steps) = (Vec::with_capacity(node_count), 0);
        for Member { tree, .. } in members {
            let mut ask = |split| survey.ask(split, &tree.category_words);
            questions
                .extend(tree.nodes.iter().map(|node| node.split.as_ref().and_then(&mut ask).unwrap_or(0)));
            tree.linear.iter().flat_map(|leaf| &leaf.terms).for_each(|term| survey.ask_value(term.0));
            steps += tree.nodes.len().ilog2() as usize;
        }
        let is_linear = members.iter().any(|member| !member.tree.linear.is_empty());
        let mut builder = Builder {
            answers: survey.answer(steps)?,
            nodes: Vec::with_capacity(node_count),
            values: Vec::with_capacity(value_count),
            leaf_numbers: Vec::with_capacity(node_count),
            linear: is_linear.then(|| LinearLeaves { starts: vec![0], terms: Vec::new() }),
            queue: Vec::new(),
            bits: Vec::new(),
        };
        let mut questions = questions.as_slice();
        let mut trees = Vec::with_capacity(members.len());
        for member in members {
            let own;
            (own, questions) = questions.split_at(member.tree.nodes.len());
            trees.push(builder.add_nodes(member, own)?);
            builder.add_leaves(member, &model.maker().leaf_numbers(&member.tree))?;
        }
        let Builder {
            answers: Answers { slots, slot_bits, .. }, nodes, values, leaf_numbers, linear, ..
        } = builder;
        let (outputs, has_sets) = (model.outputs(), trees.iter().any(|tree| tree.has_sets != 0));
        Ok(Self { slots, slot_bits, nodes, trees, values, leaf_numbers, linear, outputs, steps, has_sets })
    }
}

fn check_size(entries: usize) -> Result<()> {
    if entries > MAX_ENTRIES {
        return Err(Error::Limit(format!(
            "the trees hold more than {MAX_ENTRIES} nodes or leaf values; predict with fewer rounds at once"
        )));
    }
    Ok(())
}

struct Builder {
    answers: Answers,
    nodes: Vec<FlatNode>,
    values: Vec<f32>,
    leaf_numbers: Vec<f32>,
    linear: Option<LinearLeaves>,
    /// For each flat node of the latest tree, the node that it came from, and its depth.
    queue: Vec<(u32, u32)>,
    bits: Vec<u32>,
}

impl Builder {
    /// Appends a tree's nodes, given the question of each.
    fn add_nodes(&mut self, Member { tree, output, .. }: &Member, questions: &[u32]) -> Result<FlatTree> {
        let root = self.nodes.len();
        let mut flat = FlatTree {
            root: root as u32,
            least_depth: u32::MAX,
            output: *output,
            width: tree.width() as u32,
            first_value: self.values.len() as u32,
            ..FlatTree::zeroed()
        };
        self.queue.clear();
        self.queue.push((0, 0));
        self.nodes.push(FlatNode::zeroed());
        for at in root.. {
            let Some(&(source, depth)) = self.queue.get(at - root) else { break };
            let Some(node) = tree.nodes.get(source as usize) else { continue };
            let Some(split) = &node.split else {
                self.nodes[at] = FlatNode { test: u32::MAX << self.answers.slot_bits, child: at as u32 };
                (flat.depth, flat.least_depth) = (depth, flat.least_depth.min(depth));
                continue;
            };
            let child = self.nodes.len() as u32;
            self.queue.extend(split.children.map(|child| (child, depth + 1)));
            self.nodes.extend([FlatNode::zeroed(); 2]);
            flat.splits += 1;
            self.nodes[at] = match &split.test {
                Test::Below(_) | Test::AtMost(..) => {
                    FlatNode { test: self.answers.tests[questions[source as usize] as usize], child }
                }
                Test::RightIfAmong(set) | Test::LeftIfAmong(set) => {
                    flat.has_sets = 1;
                    FlatNode { test: self.add_set(split, tree.words(set))?, child: child | FlatNode::SET }
                }
            };
        }
        Ok(flat)
    }

    /// Appends the words of a categorical split, and returns its test.
    fn add_set(&mut self, split: &Split, set: &[u32]) -> Result<u32> {
        let (codes, slot_bits) = (&self.answers.codes[&split.feature], self.answers.slot_bits);
        codes.going_right(split, set, &mut self.bits);
        let (last, most) = (self.bits.len() as u32 - 1, u32::MAX >> slot_bits);
        if last > most {
            return Err(Error::Limit(format!(
                "the splits on column {} name more than {} categories, which is too many for a model that \
                 uses so many columns",
                split.feature,
                16 * most
            )));
        }
        for pair in self.bits.chunks(2) {
            self.nodes.push(FlatNode { test: pair[0], child: pair[pair.len() - 1] });
            self.queue.push((NO_NODE, 0));
        }
        check_size(self.nodes.len())?;
        Ok(last << slot_bits | codes.slot)
    }

    /// Appends the values of the nodes that were just added.
    fn add_leaves(&mut self, Member { tree, weight, .. }: &Member, numbers: &[u32]) -> Result<()> {
        let width = tree.width();
        check_size(self.values.len() + self.queue.len() * width)?;
        // A place that holds words gets the values of some node; no walk ends there.
        let sources = self.queue.iter().map(|&(source, _)| (source as usize).min(numbers.len() - 1));
        self.leaf_numbers.extend(sources.clone().map(|source| numbers[source] as f32));
        let weigh = |value: &f64| weight * *value as f32;
        if width == 1 {
            self.values.extend(sources.map(|source| weigh(&tree.values[source])));
        } else {
            self.values.extend(sources.flat_map(|source| tree.values_of(source)).map(weigh));
        }
        if let Some(linear) = &mut self.linear {
            self.queue.iter().for_each(|&(source, _)| linear.push(tree, source, &self.answers));
            check_size(linear.terms.len())?;
        }
        Ok(())
    }
}

impl LinearLeaves {
    fn push(&mut self, tree: &Tree, node: u32, answers: &Answers) {
        if let Some(leaf) = tree.linear.get(node as usize) {
            let term =
                |&(feature, factor): &(u32, f64)| Term { factor, slot: answers.words[&feature].into() };
            self.terms.push(Term { factor: leaf.intercept, slot: 0 });
            self.terms.extend(leaf.terms.iter().map(term));
        }
        self.starts.push(self.terms.len() as u32);
    }
}
