//! Grows a grove step by step in every way that the contract allows, and checks all that comes back.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Backend, Shard, Start};
use clboost_core::train::grow::gain::Form;
use clboost_core::train::grow::{
    BinForest, BinNode, BinTree, Child, Found, Grove, NONE, Origin, Slot, Step, Sums, Task,
};
use clboost_core::train::{Sampling, Team, take_gradients};

use super::oracle::{Oracle, Split, has, partition, set_of};
use super::scenario::Scenario;
use super::table::Table;
use crate::harness::Random;

const ABSENT: Child = Child { origin: Origin::ABSENT, slot: NONE, mask: NONE };

/// Checks a scenario with histograms read and written, and then in one shard that is alone.
pub fn check(backend: &Arc<dyn Backend>, scenario: &Scenario) -> Result<()> {
    let mut random = Random::new(scenario.seed);
    let (table, gradients) = scenario.draw(&mut random);
    let [firsts, seconds] = [0, 1].map(|part| gradients.iter().map(|pair| pair[part]).collect::<Vec<_>>());
    let mut team = scenario.team(backend, &table, scenario.shards)?;
    for alone in [false, true] {
        // One shard serves both groves, so that the second meets whatever the first left behind.
        if alone && scenario.shards > 1 {
            team = scenario.team(backend, &table, 1)?;
        }
        take_gradients(&mut team, &firsts, &seconds, Sampling::ALL)?;
        let grove = Arc::new(scenario.grove(alone, &mut random));
        let mut driver = Driver {
            scenario,
            table: &table,
            gradients: &gradients,
            grove: &grove,
            team: &mut team,
            random: &mut random,
            nodes: Vec::new(),
            forest: BinForest { width: scenario.width, ..BinForest::default() },
            free_slots: (0..grove.slots as Slot).collect(),
        };
        driver.plant()?;
        (1..=scenario.steps).try_for_each(|step| driver.step(step < scenario.steps))?;
        let (forest, expected) = driver.finish();
        check_margins(&mut team, &forest, Start::Reached, &expected)?;
        check_margins(&mut team, &forest, Start::Roots, &expected)?;
        if alone {
            check_margins(&mut scenario.team(backend, &table, 1)?, &forest, Start::Roots, &expected)?;
        }
    }
    Ok(())
}

/// `leaves` are what the forest adds, by row and then output.
fn check_margins(
    team: &mut Team<Box<dyn Shard>>,
    forest: &BinForest,
    start: Start,
    leaves: &[f32],
) -> Result<()> {
    let before = team.each(|_, shard| shard.scores().margins())?.concat();
    team.each(|_, shard| shard.add_trees(forest, start))?;
    let after = team.each(|_, shard| shard.scores().margins())?.concat();
    assert_eq!(after.len(), leaves.len());
    for (at, ((before, after), leaf)) in before.iter().zip(after).zip(leaves).enumerate() {
        assert_eq!(after, before + leaf, "margin {at}, from {start:?}");
    }
    Ok(())
}

struct Node {
    tree: usize,
    rows: Vec<usize>,
    /// Whether it was searched and has not been split.
    is_open: bool,
    slot: Option<Slot>,
    best: Option<Split>,
}

struct Driver<'a> {
    scenario: &'a Scenario,
    table: &'a Table,
    gradients: &'a [[f32; 2]],
    grove: &'a Arc<Grove>,
    team: &'a mut Team<Box<dyn Shard>>,
    random: &'a mut Random,
    nodes: Vec<Node>,
    forest: BinForest,
    free_slots: Vec<Slot>,
}

impl<'a> Driver<'a> {
    fn oracle(&self, tree: usize) -> Oracle<'a> {
        Oracle { table: self.table, grove: self.grove, tree, gradients: self.gradients }
    }

    fn tree_allows(&self, tree: usize, feature: usize) -> bool {
        let words = self.table.cuts.features().div_ceil(32);
        self.grove.masks.is_empty() || has(&self.grove.masks[tree * words..], feature)
    }

    fn add_leaf(&mut self, tree: usize, rows: Vec<usize>) {
        self.nodes.push(Node { tree, rows, is_open: false, slot: None, best: None });
        self.forest.nodes.push(BinNode::leaf(self.forest.values.len() as u32));
        self.forest.values.extend(self.random.vec(self.grove.width, |random| random.between(-1.0, 1.0)));
    }

    fn built(&mut self) -> Child {
        let slot = self.free_slots.swap_remove(self.random.below(self.free_slots.len()));
        Child { origin: Origin::BUILT, slot, mask: NONE }
    }

    fn plant(&mut self) -> Result<()> {
        let mut step = Step { keep: true, ..Step::default() };
        let mut totals = Vec::new();
        for tree in 0..self.scenario.trees as u32 {
            let output = (self.grove.first_output + tree as usize * self.grove.width) as u32;
            self.forest.trees.push(BinTree { root: tree, output });
            self.add_leaf(tree as usize, (0..self.scenario.rows).collect());
            totals.extend(self.oracle(tree as usize).total(&self.nodes[tree as usize].rows));
            step.tasks.push(Task {
                tree,
                parent: NONE,
                node: BinNode::leaf(tree),
                children: [self.built(), ABSENT],
            });
        }
        let grove = self.grove;
        assert_eq!(self.team.sum(|shard| shard.plant(grove))?, totals, "the roots' sums");
        self.run(step)
    }

    /// Gives a node two children, mostly by its best split, and otherwise by any, even with an empty side.
    fn split(&mut self, id: usize) -> BinNode {
        let (cuts, random) = (&self.table.cuts, &mut *self.random);
        let (feature, bin, default_left, right) =
            match self.nodes[id].best.take().filter(|_| random.chance(0.6)) {
                Some(Split { choice, right, .. }) => {
                    (choice.feature as usize, choice.bin, choice.default_left, right)
                }
                None => {
                    let features: Vec<_> =
                        self.table.features().filter(|&f| !cuts.bins(f).is_empty()).collect();
                    let feature = features[random.below(features.len())];
                    let bins = cuts.bins(feature).len();
                    let right = (0..bins).filter(|_| random.chance(0.5)).collect();
                    (feature, random.below(bins) as u32, random.below(2) as u32, right)
                }
            };
        let mut test = BinNode { feature: feature as u32, bin, default_left, left: self.nodes.len() as u32 };
        if cuts.is_categorical(feature) {
            test.bin = self.forest.categories.len() as u32;
            self.forest.categories.extend(set_of(right, cuts.bins(feature).len()));
        }
        self.forest.nodes[id] = test;
        self.nodes[id].is_open = false;
        for rows in partition(self.table, &self.nodes[id].rows, &test, &self.forest.categories) {
            self.add_leaf(self.nodes[id].tree, rows);
        }
        test
    }

    fn open_nodes(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&id| self.nodes[id].is_open).collect()
    }

    fn step(&mut self, keep: bool) -> Result<()> {
        let mut step = Step { keep, ..Step::default() };
        let mut parents = self.open_nodes();
        if !self.scenario.by_levels {
            parents.sort_by_cached_key(|_| self.random.bits());
            parents.truncate(1 + self.random.below(parents.len()));
        }
        for id in parents {
            let node = self.split(id);
            let mut children = match (self.nodes[id].slot.take(), self.random.below(8)) {
                (Some(slot), 0..6) => [self.built(), Child { origin: Origin::DERIVED, slot, mask: NONE }],
                (slot, draw) => {
                    self.free_slots.extend(slot);
                    [self.built(), if draw == 7 { ABSENT } else { self.built() }]
                }
            };
            children.swap(0, self.random.below(2));
            step.tasks.push(Task { tree: self.nodes[id].tree as u32, parent: id as u32, node, children });
        }
        step.categories = self.forest.categories.clone();
        self.run(step)
    }

    /// Completes a step with its totals, bounds and masks, and has it done.
    fn run(&mut self, mut step: Step) -> Result<()> {
        let grove = self.grove;
        let mut entries = Vec::new();
        for task in &mut step.tasks {
            let tree = task.tree as usize;
            for (side, child) in task.children.iter_mut().enumerate() {
                let id = task.node.left as usize + side;
                let rows = if task.parent == NONE && side == 1 { &[][..] } else { &self.nodes[id].rows };
                step.totals.extend(self.oracle(tree).total(rows));
                for rules in grove.rules_of(tree) {
                    let narrow = [self.random.between(-0.3, 0.02), self.random.between(0.02, 0.3)];
                    let is_narrow = grove.form != Form::Plain && self.random.chance(0.5);
                    step.bounds.push(if is_narrow { narrow } else { rules.widest_bounds() });
                }
                if self.scenario.masks {
                    let mut features: Vec<_> =
                        self.table.features().filter(|&f| self.tree_allows(tree, f)).collect();
                    features.retain(|_| self.random.chance(0.6));
                    child.mask = step.masks.len() as u32;
                    step.masks.extend(set_of(features, self.table.cuts.features()));
                }
                entries.push((id, *child));
            }
        }
        self.team.each(|_, shard| shard.build(&step))?;
        if !grove.alone {
            let histograms = self.team.sum(|shard| shard.read_built(&step))?;
            self.check_histograms(&entries, &histograms);
            self.team.lead().write_built(&step, &histograms)?;
        }
        let found = self.team.lead().search(&step)?;
        self.check_splits(&step, &entries, &found);
        Ok(())
    }

    fn check_histograms(&self, entries: &[(usize, Child)], histograms: &[Sums]) {
        let cuts = &self.table.cuts;
        let built: Vec<_> = entries.iter().filter(|(_, child)| child.origin == Origin::BUILT).collect();
        assert_eq!(histograms.len(), built.len() * self.grove.planes() * cuts.total_bins());
        for (&&(id, _), found) in built.iter().zip(histograms.chunks(histograms.len() / built.len())) {
            let Node { tree, rows, .. } = &self.nodes[id];
            let expected = self.oracle(*tree).histogram(rows);
            for feature in self.table.features().filter(|&feature| self.tree_allows(*tree, feature)) {
                for plane in 0..self.grove.planes() {
                    for (bin, at) in cuts.bins(feature).map(|bin| plane * cuts.total_bins() + bin).enumerate()
                    {
                        assert_eq!(
                            found[at], expected[at],
                            "node {id}, plane {plane}, feature {feature}, bin {bin}"
                        );
                    }
                }
            }
        }
    }

    fn check_splits(&mut self, step: &Step, entries: &[(usize, Child)], found: &Found) {
        let (cuts, planes, width) = (&self.table.cuts, self.grove.planes(), self.grove.width);
        assert_eq!(found.choices.len(), entries.len());
        for (entry, &(id, child)) in entries.iter().enumerate() {
            let choice = found.choices[entry];
            if child.origin == Origin::ABSENT {
                assert_eq!(choice.feature, NONE, "absent entry {entry}");
                continue;
            }
            let found = (choice.feature != NONE).then(|| {
                let (feature, set) =
                    (choice.feature as usize, &found.categories[entry * cuts.category_words()..]);
                let codes = if cuts.is_categorical(feature) {
                    cuts.bins(feature).len().next_multiple_of(32)
                } else {
                    0
                };
                let right = (0..codes).filter(|&code| has(set, code)).collect();
                Split { choice, left: found.left[entry * planes..][..planes].to_vec(), right }
            });
            let allowed = |feature| child.mask == NONE || has(&step.masks[child.mask as usize..], feature);
            let Node { tree, rows, .. } = &self.nodes[id];
            let best = self.oracle(*tree).best(rows, &step.bounds[entry * width..][..width], allowed);
            assert_eq!(
                found,
                best,
                "node {id} of {} rows, {child:?}, alone: {}",
                rows.len(),
                self.grove.alone
            );
            let node = &mut self.nodes[id];
            (node.is_open, node.slot, node.best) = (true, Some(child.slot), best);
        }
    }

    /// Adds a last level that the shards have not seen, and prunes some splits that they have. Returns the
    /// forest, and its leaves by row and then output.
    fn finish(mut self) -> (BinForest, Vec<f32>) {
        let grown = self.nodes.len();
        for id in self.open_nodes() {
            if self.random.chance(0.7) {
                self.split(id);
            }
        }
        let mut pruned: Vec<Option<BinNode>> = vec![None; self.nodes.len()];
        let outputs = self.scenario.outputs();
        let mut leaves = vec![0.0; self.scenario.rows * outputs];
        for (id, node) in self.nodes.iter().enumerate() {
            let test = self.forest.nodes[id];
            if pruned[id].is_none() && id < grown && id >= self.scenario.trees && self.random.chance(0.1) {
                pruned[id] = Some(BinNode::leaf((id * self.grove.width) as u32));
            }
            self.forest.nodes[id] = pruned[id].unwrap_or(test);
            if test.feature != NONE {
                let below = pruned[id];
                pruned[test.left as usize..][..2].fill(below);
                continue;
            }
            let values = &self.forest.values[self.forest.nodes[id].left as usize..][..self.grove.width];
            for row in &node.rows {
                let first = row * outputs + self.forest.trees[node.tree].output as usize;
                leaves[first..][..values.len()].copy_from_slice(values);
            }
        }
        (self.forest, leaves)
    }
}
