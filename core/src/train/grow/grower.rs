//! Growing a tree for every output from the gradients that the shards hold.

use std::sync::Arc;

use super::columns::{ColumnRules, TreeColumns};
use super::gain::Form;
use super::nursery::Nursery;
use super::order::splits_in_order;
use super::sizes::{MAX_SLOTS, TreeSizes};
use super::stepper::Stepper;
use super::units::{Scales, TreeUnits};
use super::{Convoy, Found, Grove, Levels, NodeId, Sums, harvest};
use crate::Result;
use crate::backend::{Shard, Start};
use crate::data::Cuts;
use crate::forest::Tree;
use crate::math::hash;
use crate::train::{Exponents, Params, Team};

/// The trees of a grove keep track of at most this many rows in all, unless there is only one.
const MAX_GROVE_ROWS: usize = 1 << 27;

/// What stays the same while a round's trees grow.
pub struct Grower<'a> {
    /// The parameters.
    pub params: &'a Params,
    /// The bins.
    pub cuts: &'a Cuts,
    /// What the parameters say of features.
    pub columns: &'a ColumnRules,
    /// The rows of all shards together.
    pub rows: usize,
    /// The least of all shards' histogram budgets.
    pub histogram_budget: usize,
    /// The team's members, in order.
    pub convoys: &'a [Convoy],
    /// The factor on leaves.
    pub rate: f32,
    /// Whether the trees are added to the shards' margins as they finish.
    pub update_margins: bool,
}

impl Grower<'_> {
    /// One tree for each output, or one for all. `key` seeds the choice of columns.
    pub fn grow(
        &self,
        team: &mut Team<Box<dyn Shard>>,
        exponents: &[Exponents],
        key: u64,
    ) -> Result<Vec<Tree>> {
        let scales: Vec<_> = exponents.iter().map(|counts| Scales::fit(counts, self.params)).collect();
        let sizes @ TreeSizes { width, .. } = TreeSizes::of(self.params, scales.len(), self.rows);
        let together = (self.slots_that_fit(sizes) / sizes.slots).min(MAX_GROVE_ROWS / self.rows.max(1));

        let mut trees = Vec::with_capacity(scales.len() / width);
        for scales in scales.chunks(width * together.max(1)) {
            let drawing = if self.columns.allows_all() { 0 } else { scales.len() / width };
            let draws = |tree: usize| TreeColumns::new(self.columns, hash(key, (trees.len() + tree) as u64));
            let columns: Vec<_> = (0..drawing).map(draws).collect();
            let grove = Arc::new(self.grove(trees.len() * width, sizes, scales, &columns, team.is_one()));
            trees.extend(self.grow_grove(team, &grove, scales, columns)?);
        }
        Ok(trees)
    }

    fn grow_grove(
        &self,
        team: &mut Team<Box<dyn Shard>>,
        grove: &Arc<Grove>,
        scales: &[Scales],
        mut columns: Vec<TreeColumns<'_>>,
    ) -> Result<Vec<Tree>> {
        let at_once = match self.levels(grove, &mut columns) {
            Some(levels) => {
                team.lead().runner().map(|runner| runner.grow_levels(grove, &levels)).transpose()?
            }
            None => None,
        };
        let margins_are_due = self.update_margins && at_once.is_none();
        let nursery = if let Some((sums, found)) = at_once {
            replay(Nursery::of_roots(grove, self.cuts, sums), &found)
        } else {
            let mut nursery = Nursery::of_roots(grove, self.cuts, team.sum(|shard| shard.plant(grove))?);
            Stepper::new(self.params, &mut nursery, columns).run(
                team,
                self.convoys,
                self.suits_runner(grove),
            )?;
            nursery
        };

        let roots = 0..grove.trees.len() as NodeId;
        let splits: Vec<_> = roots.map(|root| splits_in_order(&nursery, root, self.params).nodes).collect();
        if margins_are_due {
            let forest = harvest::reached(&nursery, splits.iter().flatten().copied());
            team.each(|_, shard| shard.add_trees(&forest, Start::Reached))?;
        }
        let trees = splits.iter().zip(scales.chunks(grove.width)).enumerate();
        Ok(trees
            .map(|(root, (splits, scales))| harvest::tree(&nursery, root as NodeId, splits, scales))
            .collect())
    }

    /// Whether no rule that only the host knows bears on a step.
    fn suits_runner(&self, grove: &Grove) -> bool {
        grove.alone && grove.width == 1 && grove.directions.is_empty() && !self.columns.varies_by_node()
    }

    /// The plan for growth with no word from the host, if this grove needs none.
    fn levels(&self, grove: &Grove, columns: &mut [TreeColumns<'_>]) -> Option<Levels> {
        let depth = self.params.max_depth;
        let complete_fits = (1..=16).contains(&depth) && grove.trees.len() << (depth - 1) <= grove.slots;
        (self.suits_runner(grove) && self.params.max_leaves == 0 && complete_fits).then(|| {
            let mut masks = Vec::new();
            for level in 0..depth as usize {
                columns.iter_mut().for_each(|tree| masks.extend(tree.level_mask(level)));
            }
            Levels { depth, masks, update_margins: self.update_margins }
        })
    }

    fn slots_that_fit(&self, sizes: TreeSizes) -> usize {
        let bytes = sizes.planes * self.cuts.total_bins().max(1) * size_of::<Sums>();
        (self.histogram_budget / bytes).clamp(2, MAX_SLOTS)
    }

    fn grove(
        &self,
        first_output: usize,
        sizes: TreeSizes,
        scales: &[Scales],
        columns: &[TreeColumns<'_>],
        alone: bool,
    ) -> Grove {
        let (params, width) = (self.params, sizes.width);
        let (mut trees, mut rules) = (Vec::new(), Vec::new());
        for outputs in scales.chunks(width) {
            let units = TreeUnits::of(outputs);
            trees.push(units.tree_rules(params, width));
            rules.extend(outputs.iter().map(|&scales| units.plane_rules(params, scales, self.rate)));
        }
        let directions = self.columns.directions.clone();
        let form = match (directions.is_empty(), params.alpha == 0.0 && params.max_delta_step == 0.0) {
            (true, true) => Form::Plain,
            (false, _) if width > 1 => Form::Pooled,
            _ => Form::Bounded,
        };
        Grove {
            first_output,
            width,
            slots: (trees.len() * sizes.slots).min(self.slots_that_fit(sizes)),
            max_nodes: trees.len() * sizes.nodes,
            trees,
            rules,
            form,
            min_rows: params.min_data_in_leaf,
            directions,
            masks: columns.iter().flat_map(TreeColumns::tree_mask).collect(),
            max_cat_to_onehot: params.max_cat_to_onehot,
            max_cat_threshold: params.max_cat_threshold,
            sampled: params.subsample < 1.0,
            wide: scales.iter().any(|scales| scales.is_wide()),
            alone,
        }
    }
}

/// Makes the nodes that [`crate::backend::Runner::grow_levels`] made, by taking the same decisions.
fn replay<'a>(mut nursery: Nursery<'a>, found: &Found) -> Nursery<'a> {
    let trees = nursery.buds.len();
    let mut entries: Vec<usize> = (0..trees).collect();
    let mut node = 0;
    while let Some(&entry) = entries.get(node as usize).filter(|&&entry| entry < found.choices.len()) {
        nursery.consider(node, found, entry);
        if let Some(offer) = nursery.bud(node).offer {
            nursery.split(node, &offer);
            entries.extend([trees + 2 * entry, trees + 2 * entry + 1]);
        }
        node += 1;
    }
    nursery
}
