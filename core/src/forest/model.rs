//! A forest with all that is needed to apply it, save it and train it further.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Tree;
use crate::data::Schema;
use crate::train::Objective;

/// Whose rules a model follows. Models that clboost trains follow XGBoost's.
#[derive(Clone, Debug, PartialEq)]
pub enum Maker {
    /// Single precision. An absent sparse entry is missing.
    Xgboost {
        /// What was minimised.
        objective: Objective,
        /// One for each output, as the file holds it: before the objective's link function.
        base_score: Vec<f32>,
    },
    /// Double precision. An absent sparse entry is zero.
    Lightgbm {
        /// The file's `objective` line.
        objective: String,
        /// Whether a prediction, though not a margin, is the mean of the rounds and not their sum.
        average_output: bool,
    },
}

/// A tree's place in a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// The tree.
    pub tree: Arc<Tree>,
    /// The first output that it adds to.
    pub output: u32,
    /// The factor of its leaves: 1, except after DART.
    pub weight: f32,
}

/// A trained model. Cloning shares the trees.
///
/// Under XGBoost's rules an output's margin starts at its base margin, and then each of its trees in
/// order adds `weight * leaf`, with the product and the sum each rounded to single precision.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    maker: Maker,
    schema: Arc<Schema>,
    outputs: usize,
    members: Vec<Member>,
    /// Round `r` has the members `round_starts[r]..round_starts[r + 1]`.
    round_starts: Vec<usize>,
    parallel_trees: usize,
    attributes: BTreeMap<String, String>,
}

impl Model {
    /// A model with no trees yet.
    pub fn empty(maker: Maker, schema: Schema, outputs: usize, parallel_trees: usize) -> Self {
        Self {
            maker,
            schema: Arc::new(schema),
            outputs,
            members: Vec::new(),
            round_starts: vec![0],
            parallel_trees,
            attributes: BTreeMap::new(),
        }
    }

    /// Whose rules it follows.
    pub fn maker(&self) -> &Maker {
        &self.maker
    }

    /// The columns that it reads.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of margins for each row.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The trees, in the order in which they are added up.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The number of boosting rounds.
    pub fn rounds(&self) -> usize {
        self.round_starts.len() - 1
    }

    /// The trees that each round grows for each output: more than 1 in a random forest.
    pub fn parallel_trees(&self) -> usize {
        self.parallel_trees
    }

    /// Text that is saved with the model.
    pub fn attributes(&self) -> &BTreeMap<String, String> {
        &self.attributes
    }

    /// Text that is saved with the model, to change.
    pub fn attributes_mut(&mut self) -> &mut BTreeMap<String, String> {
        &mut self.attributes
    }

    /// Appends a round of trees that are known to be sound.
    pub(crate) fn push_round(&mut self, members: impl IntoIterator<Item = Member>) {
        self.members.extend(members);
        self.round_starts.push(self.members.len());
    }

    /// The trees, for training to reweigh or refit.
    pub(crate) fn members_mut(&mut self) -> &mut [Member] {
        &mut self.members
    }
}
