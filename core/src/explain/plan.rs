//! Trees in the form in which they are explained.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::steps::Sweeper;
use super::view::TreeView;
use super::{Conditioning, Rule, Step};
use crate::forest::flat::{FlatForest, FlatTree};
use crate::forest::{Member, Model};
use crate::{Error, Result, Threads};

/// The most steps or means in a plan.
const MAX_ENTRIES: usize = 1 << 30;

/// Each thread writes at least about this many, which take longer than waking it.
const ENTRIES_PER_THREAD: usize = 4096;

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

/// One tree's entries in a plan: the same number for each of its outputs, in either the steps or the means.
struct Part<'a> {
    member: &'a Member,
    view: TreeView<'a>,
    each: usize,
    steps: &'a mut [Step],
    means: &'a mut [f32],
}

impl Part<'_> {
    /// Writes the entries. Returns the tree's mean for each of its outputs, and the passes that it needs.
    fn fill(self, sweeper: &mut Sweeper, units: &[f64]) -> (Vec<f64>, usize) {
        let (nodes, mut centres, mut passes) = (self.view.nodes(), Vec::new(), 0);
        for (slot, unit) in
            units[self.member.output as usize..][..self.member.tree.width()].iter().enumerate()
        {
            let (means, scale) = (self.view.means(&nodes, slot, self.member.weight), unit.recip());
            let mean = |at: u32| ((means[at as usize] - means[0]) * scale) as f32;
            if !self.steps.is_empty() {
                passes = Rule::passes(sweeper.sweep(&self.view, mean, &mut self.steps[slot * self.each..]));
            }
            if !self.means.is_empty() {
                let own = &mut self.means[slot * self.each..];
                nodes.iter().for_each(|&(at, node)| own[(node - self.view.root) as usize] = mean(at));
            }
            centres.push(means[0]);
        }
        (centres, passes)
    }
}

impl Plan {
    pub(super) fn new(model: &Model, members: &[Member], purpose: Purpose) -> Result<Self> {
        check(members, purpose)?;
        Threads::ambient(|| {
            let (forest, units) =
                rayon::join(|| FlatForest::new(model, members), || units(members, model.outputs()));
            let mut plan = Self::empty(forest?, units);
            let sizes = plan.sizes(purpose)?;
            let trees = plan.fill(members, purpose, &sizes);
            plan.add_jobs(purpose, &sizes, trees);
            Ok(plan)
        })?
    }

    fn empty(forest: FlatForest, units: Vec<f64>) -> Self {
        let (columns, slot_features) = features(&forest);
        Self {
            columns,
            slot_features,
            jobs: Vec::new(),
            steps: Vec::new(),
            rules: vec![Rule::ORIGIN],
            means: Vec::new(),
            depth: forest.trees().iter().map(|tree| tree.depth as usize).max().unwrap_or(0),
            centres: vec![0.0; units.len()],
            units,
            forest: Arc::new(forest),
        }
    }

    /// The entries that each tree needs for each of its outputs.
    fn sizes(&self, purpose: Purpose) -> Result<Vec<usize>> {
        let trees = self.forest.trees();
        let ends = trees.iter().skip(1).map(|tree| tree.root as usize).chain([self.forest.nodes().len()]);
        let size = |(tree, end): (&FlatTree, usize)| match purpose {
            _ if tree.splits == 0 => 0,
            // A step at each split, and one more on coming back from each but the root.
            Purpose::Exact(_) => 2 * tree.splits as usize - 1,
            Purpose::Approximate | Purpose::Interventional => end - tree.root as usize,
        };
        let sizes: Vec<usize> = trees.iter().zip(ends).map(size).collect();
        if self.entries(&sizes) > MAX_ENTRIES {
            let problem =
                format!("the trees hold more than {MAX_ENTRIES} values; explain fewer rounds at once");
            return Err(Error::Limit(problem));
        }
        Ok(sizes)
    }

    fn entries(&self, sizes: &[usize]) -> usize {
        self.forest.trees().iter().zip(sizes).map(|(tree, size)| tree.width as usize * size).sum()
    }

    /// Makes the steps or the means, and returns what [`Part::fill`] does for each tree.
    fn fill(&mut self, members: &[Member], purpose: Purpose, sizes: &[usize]) -> Vec<(Vec<f64>, usize)> {
        let (entries, mut condition) = (self.entries(sizes), None);
        match purpose {
            Purpose::Exact(fixed) => (self.steps, condition) = (bytemuck::zeroed_vec(entries), fixed),
            Purpose::Approximate | Purpose::Interventional => self.means = vec![0.0; entries],
        }
        let (mut steps, mut means, mut parts) = (&mut self.steps[..], &mut self.means[..], Vec::new());
        let (forest, slot_features) = (&*self.forest, &self.slot_features);
        for ((member, flat), &each) in members.iter().zip(forest.trees()).zip(sizes) {
            let own = ..each * flat.width as usize;
            parts.push(Part {
                member,
                view: TreeView { tree: &member.tree, root: flat.root, forest, slot_features },
                each,
                steps: steps.split_off_mut(own).unwrap_or_default(),
                means: means.split_off_mut(own).unwrap_or_default(),
            });
        }
        let parts = parts.into_par_iter().with_min_len(ENTRIES_PER_THREAD * members.len() / entries.max(1));
        parts
            .map_init(
                || Sweeper::new(&self.columns, condition),
                |sweeper, part| part.fill(sweeper, &self.units),
            )
            .collect()
    }

    fn add_jobs(&mut self, purpose: Purpose, sizes: &[usize], trees: Vec<(Vec<f64>, usize)>) {
        // With a feature present the bias depends on the row, so the origin gets a pass. Walks make one.
        let origin = !matches!(purpose, Purpose::Exact(None | Some(Conditioning::Absent(_))));
        let (mut known_rules, mut first) = (HashMap::new(), 0);
        for ((flat, &size), (centres, passes)) in self.forest.trees().iter().zip(sizes).zip(trees) {
            let rules = known_rules.entry(passes).or_insert_with(|| {
                self.rules.extend(Rule::all(passes));
                (self.rules.len() - passes) as u32..self.rules.len() as u32
            });
            for (output, centre) in (flat.output..).zip(centres) {
                let end = first + size as u32;
                let rules = rules.clone().chain((origin && size > 0).then_some(0));
                self.jobs.extend(rules.map(|rule| Job { root: flat.root, output, first, end, rule }));
                self.centres[output as usize] += centre;
                first = end;
            }
        }
    }

    /// The feature that a flat split tests.
    #[inline(always)]
    pub fn feature_of(&self, node: u32) -> usize {
        self.slot_features[self.forest.slot_of(node)] as usize
    }
}

fn check(members: &[Member], purpose: Purpose) -> Result<()> {
    let mut trees =
        members.iter().map(|member| &member.tree).filter(|tree| tree.nodes[0].split.is_some()).peekable();
    let uncovered =
        trees.peek().is_some() && trees.flat_map(|tree| &tree.nodes).all(|node| node.cover == 0.0);
    if uncovered && purpose != Purpose::Interventional {
        let problem = "the model does not record its nodes' covers; explain it against background rows";
        return Err(Error::Model(problem.into()));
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
