//! Trees in the form in which they are explained.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::steps::Sweeper;
use super::{Conditioning, Rule, Step};
use crate::forest::flat::{FlatForest, FlatNode};
use crate::forest::{Member, Model, Tree};
use crate::{Error, Result};

/// The most steps or means in a plan.
const MAX_ENTRIES: usize = 1 << 30;

/// What a plan is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    Exact(Option<Conditioning>),
    Approximate,
    Interventional,
}

/// One pass over one output of a tree that has a split. Jobs may run in any order.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    /// The index of the tree's root among the flat nodes.
    pub root: u32,
    /// The output that it adds to.
    pub output: u32,
    /// The index of its first step, or of its root's mean.
    pub first: u32,
    /// The index after its last.
    pub end: u32,
    /// The index of its rule, if it has steps.
    pub rule: u32,
}

/// Some trees of a model, ready for one method.
///
/// A *feature* here is a position in [`Plan::columns`]. Leaves are measured from their tree's mean, in a
/// unit for each output that is large enough to keep every finished sum between -2 and 2.
#[derive(Debug)]
pub struct Plan {
    /// What decides the rows' ways.
    pub forest: Arc<FlatForest>,
    /// The columns that the trees test, in rising order.
    pub columns: Vec<u32>,
    /// The feature of each of the forest's slots.
    pub slot_features: Vec<u32>,
    /// The work for each row.
    pub jobs: Vec<Job>,
    /// For the exact method, the sweeps of the trees.
    pub steps: Vec<Step>,
    /// For the exact method, the points that jobs take.
    pub rules: Vec<Rule>,
    /// For the other methods, the mean leaf below each flat node of each job.
    pub means: Vec<f32>,
    /// The depth of the deepest leaf.
    pub depth: usize,
    /// For each output, the sum of its trees' means.
    pub(super) centres: Vec<f64>,
    pub(super) units: Vec<f64>,
}

/// A tree beside its flat form, whose nodes have other indices.
pub(super) struct TreeView<'a> {
    pub tree: &'a Tree,
    pub root: u32,
    forest: &'a FlatForest,
    slot_features: &'a [u32],
}

impl TreeView<'_> {
    /// The left and right child of a split, each by its index in the tree and among the flat nodes.
    pub fn children(&self, at: u32, node: u32) -> [(u32, u32); 2] {
        let [left, right] =
            self.tree.nodes[at as usize].split.as_ref().map_or([at; 2], |split| split.children);
        let flat = self.forest.nodes()[node as usize].child & !FlatNode::SET;
        [(left, flat), (right, flat + 1)]
    }

    pub fn feature(&self, node: u32) -> usize {
        self.slot_features[self.forest.slot_of(node)] as usize
    }

    /// The first sibling's part of their cover. Where no row came, it is a half.
    pub fn share(&self, siblings: [u32; 2]) -> f64 {
        let [first, second] = siblings.map(|at| self.tree.nodes[at as usize].cover.max(0.0));
        Some(first / (first + second)).filter(|share| share.is_finite()).unwrap_or(0.5)
    }

    /// Every node by both its indices, with parents before their children.
    fn nodes(&self) -> Vec<(u32, u32)> {
        let mut nodes = Vec::with_capacity(self.tree.nodes.len());
        nodes.push((0, self.root));
        for next in 0.. {
            let Some(&(at, node)) = nodes.get(next) else { break };
            if self.tree.nodes[at as usize].split.is_some() {
                nodes.extend(self.children(at, node));
            }
        }
        nodes
    }

    /// The mean leaf below each of the tree's nodes, for one of its outputs.
    fn means(&self, nodes: &[(u32, u32)], slot: usize, weight: f32) -> Vec<f64> {
        let (mut means, width) = (vec![0.0; self.tree.nodes.len()], self.tree.width());
        for at in nodes.iter().rev().map(|node| node.0 as usize) {
            means[at] = match &self.tree.nodes[at].split {
                None => f64::from(weight) * self.tree.values[at * width + slot],
                Some(split) => {
                    let [left, right] = split.children.map(|child| means[child as usize]);
                    right + self.share(split.children) * (left - right)
                }
            };
        }
        means
    }
}

impl Plan {
    pub(super) fn new(model: &Model, members: &[Member], purpose: Purpose) -> Result<Self> {
        check(members, purpose)?;
        let forest = Arc::new(FlatForest::new(model, members)?);
        let (columns, slot_features) = features(&forest);
        let mut sweeper =
            Sweeper::new(&columns, if let Purpose::Exact(condition) = purpose { condition } else { None });
        let mut plan = Self {
            columns,
            slot_features: slot_features.clone(),
            jobs: Vec::new(),
            steps: Vec::new(),
            rules: vec![Rule::ORIGIN],
            means: Vec::new(),
            depth: forest.trees().iter().map(|tree| tree.depth as usize).max().unwrap_or(0),
            centres: vec![0.0; model.outputs()],
            units: units(members, model.outputs()),
            forest: forest.clone(),
        };
        let mut known_rules = HashMap::new();
        for (member, flat) in members.iter().zip(forest.trees()) {
            let view = TreeView {
                tree: &member.tree,
                root: flat.root,
                forest: &forest,
                slot_features: &slot_features,
            };
            let nodes = view.nodes();
            for (slot, output) in (member.output..member.output + flat.width).enumerate() {
                let means = view.means(&nodes, slot, member.weight);
                plan.centres[output as usize] += means[0];
                if nodes.len() == 1 {
                    continue;
                }
                let scale = plan.units[output as usize].recip();
                let mean = |at: u32| ((means[at as usize] - means[0]) * scale) as f32;
                let job = |entries: Range<usize>, rule: usize| Job {
                    root: flat.root,
                    output,
                    first: entries.start as u32,
                    end: entries.end as u32,
                    rule: rule as u32,
                };
                if let Purpose::Exact(condition) = purpose {
                    let first = plan.steps.len();
                    let passes = Rule::passes(sweeper.sweep(&view, mean, &mut plan.steps));
                    let rules = known_rules.entry(passes).or_insert_with(|| plan.add_rules(passes)).clone();
                    // With a feature present, the bias depends on the row.
                    let origin = matches!(condition, Some(Conditioning::Present(_))).then_some(0);
                    plan.jobs.extend(rules.chain(origin).map(|rule| job(first..plan.steps.len(), rule)));
                } else {
                    let entries = plan.add_means(&nodes, mean);
                    plan.jobs.push(job(entries, 0));
                }
            }
        }
        Ok(plan)
    }

    fn add_rules(&mut self, passes: usize) -> Range<usize> {
        self.rules.extend(Rule::all(passes));
        self.rules.len() - passes..self.rules.len()
    }

    fn add_means(&mut self, nodes: &[(u32, u32)], mean: impl Fn(u32) -> f32) -> Range<usize> {
        let (first, root) = (self.means.len(), nodes[0].1);
        let place = |node: u32| first + (node - root) as usize;
        self.means.resize(place(nodes[nodes.len() - 1].1) + 1, 0.0);
        nodes.iter().for_each(|&(at, node)| self.means[place(node)] = mean(at));
        first..self.means.len()
    }

    /// The feature that a flat split tests.
    #[inline(always)]
    pub fn feature_of(&self, node: u32) -> usize {
        self.slot_features[self.forest.slot_of(node)] as usize
    }
}

fn check(members: &[Member], purpose: Purpose) -> Result<()> {
    let trees = || members.iter().map(|member| &member.tree);
    if trees().map(|tree| tree.values.len() + tree.category_words.len() * tree.width()).sum::<usize>()
        > MAX_ENTRIES
    {
        return Err(Error::Limit(format!(
            "the trees hold more than {MAX_ENTRIES} values; explain fewer rounds at once"
        )));
    }
    let uncovered =
        |tree: &Arc<Tree>| tree.nodes[0].split.is_some() && tree.nodes.iter().all(|node| node.cover == 0.0);
    if purpose != Purpose::Interventional
        && trees().all(|tree| uncovered(tree) || tree.nodes[0].split.is_none())
        && trees().any(uncovered)
    {
        return Err(Error::Model(
            "the model does not record its nodes' covers; explain it against background rows".into(),
        ));
    }
    Ok(())
}

/// The columns that a forest tests, and each slot's position among them.
fn features(forest: &FlatForest) -> (Vec<u32>, Vec<u32>) {
    let (mut columns, mut positions) = (Vec::new(), Vec::new());
    for slot in forest.slots().all() {
        if columns.last() != Some(&slot.feature) {
            columns.push(slot.feature);
        }
        positions.push(columns.len() as u32 - 1);
    }
    (columns, positions)
}

/// For each output, the sum of its trees' spans from least leaf to greatest, which no share can exceed.
fn units(members: &[Member], outputs: usize) -> Vec<f64> {
    let mut units = vec![f64::MIN_POSITIVE; outputs];
    for Member { tree, output, weight } in members {
        let width = tree.width();
        for (slot, unit) in units[*output as usize..][..width].iter_mut().enumerate() {
            let leaves = tree
                .nodes
                .iter()
                .zip(tree.values[slot..].iter().step_by(width))
                .filter(|(node, _)| node.split.is_none());
            let (least, greatest) =
                leaves.fold((f64::MAX, f64::MIN), |(a, b), (_, &leaf)| (a.min(leaf), b.max(leaf)));
            *unit += f64::from(weight.abs()) * (greatest - least);
        }
    }
    units
}
