//! A forest with all that is needed to apply it, save it and train it further.

use std::collections::BTreeMap;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use super::{Notes, Transform, Tree, check};
use crate::data::Schema;
use crate::train::Objective;
use crate::{Error, Result, range_within};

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

impl Maker {
    /// For each node of a tree, the number by which this library reports it as a row's leaf.
    pub fn leaf_numbers(&self, tree: &Tree) -> Vec<u32> {
        match self {
            Self::Xgboost { .. } => (0..tree.nodes.len() as u32).collect(),
            Self::Lightgbm { .. } => tree.ranks(),
        }
    }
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
    notes: Arc<Notes>,
}

impl Model {
    /// A model with no trees yet, to which [`Model::add_round`] adds some.
    pub fn new(maker: Maker, schema: Schema, outputs: usize, parallel_trees: usize) -> Result<Self> {
        check::header(&maker, schema.columns().len(), outputs, parallel_trees)?;
        Ok(Self::empty(maker, schema, outputs, parallel_trees))
    }

    /// [`Model::new`] for parts that are known to agree.
    pub(crate) fn empty(maker: Maker, schema: Schema, outputs: usize, parallel_trees: usize) -> Self {
        Self {
            maker,
            schema: Arc::new(schema),
            outputs,
            members: Vec::new(),
            round_starts: vec![0],
            parallel_trees,
            attributes: BTreeMap::new(),
            notes: Arc::default(),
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

    /// Renames the columns, or changes what they are said to hold. The trees stay as they are.
    pub fn set_schema(&mut self, schema: Schema) -> Result<()> {
        let (own, given) = (self.schema.columns().len(), schema.columns().len());
        if own != given {
            return Err(Error::Model(format!("the model reads {own} columns, but {given} were described")));
        }
        if !self.schema.categories().eq(schema.categories()) {
            self.notes_mut().forget_columns();
        }
        self.schema = Arc::new(schema);
        Ok(())
    }

    /// Where each output's margin starts, unless the rows bring their own. Zeros under LightGBM's rules.
    pub fn base_margin(&self) -> Vec<f32> {
        match &self.maker {
            Maker::Xgboost { objective, base_score } => {
                objective.base_margin(base_score).expect("checked when the model was made")
            }
            Maker::Lightgbm { .. } => vec![0.0; self.outputs],
        }
    }

    /// What turns margins into a prediction, after the division that `average_output` asks for.
    pub fn transform(&self) -> Transform {
        match &self.maker {
            Maker::Xgboost { objective, .. } => objective.transform(),
            Maker::Lightgbm { objective, .. } => {
                check::lightgbm_transform(objective).expect("checked when the model was made")
            }
        }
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

    /// The indices of [`Model::members`] that some rounds hold. A range past the end is an error.
    pub fn member_range(&self, rounds: impl RangeBounds<usize>) -> Result<Range<usize>> {
        let rounds = self.round_range(rounds)?;
        Ok(self.round_starts[rounds.start]..self.round_starts[rounds.end])
    }

    /// The trees of some rounds. A range past the end is an error.
    pub fn members_of(&self, rounds: impl RangeBounds<usize>) -> Result<&[Member]> {
        Ok(&self.members[self.member_range(rounds)?])
    }

    /// A range of rounds with both ends filled in, if the model has them all.
    pub fn round_range(&self, rounds: impl RangeBounds<usize>) -> Result<Range<usize>> {
        range_within(rounds, self.rounds()).map_err(|asked| {
            Error::Model(format!(
                "rounds {asked:?} were asked for, but the model has the rounds 0..{}",
                self.rounds()
            ))
        })
    }

    /// A model of these rounds alone, such as `2..5`. It shares their trees, and has no best iteration.
    pub fn slice(&self, rounds: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut part = Self { members: Vec::new(), round_starts: vec![0], ..self.clone() };
        let mut lines = Vec::new();
        for round in rounds {
            let members = self.member_range(round..=round)?;
            if !self.notes.tree_lines.is_empty() {
                lines.extend(
                    members.clone().map(|at| self.notes.tree_lines.get(at).cloned().unwrap_or_default()),
                );
            }
            part.push_round(self.members[members].iter().cloned());
        }
        part.notes_mut().tree_lines = lines;
        part.set_best_iteration(None);
        part.set_best_score(None);
        Ok(part)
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

    /// Appends a round of trees, or changes nothing if one of them is unsound or does not fit the model.
    pub fn add_round(&mut self, members: impl IntoIterator<Item = Member>) -> Result<()> {
        let members: Vec<Member> = members.into_iter().collect();
        for (member, index) in members.iter().zip(self.members.len()..) {
            check::member(self, index, member)?;
        }
        check::round(self, &members)?;
        self.push_round(members);
        Ok(())
    }

    /// The index of each round's first member, and then the number of members.
    pub(crate) fn round_starts(&self) -> &[usize] {
        &self.round_starts
    }

    pub(crate) fn notes(&self) -> &Notes {
        &self.notes
    }

    pub(crate) fn notes_mut(&mut self) -> &mut Notes {
        Arc::make_mut(&mut self.notes)
    }

    /// Appends a round of trees that are known to be sound.
    pub(crate) fn push_round(&mut self, members: impl IntoIterator<Item = Member>) {
        self.members.extend(members);
        self.round_starts.push(self.members.len());
    }

    /// The objective and base score, for training to replace with ones that agree with the trees.
    pub(crate) fn maker_mut(&mut self) -> &mut Maker {
        &mut self.maker
    }

    /// The trees, for training to reweigh or refit.
    pub(crate) fn members_mut(&mut self) -> &mut [Member] {
        &mut self.members
    }
}
