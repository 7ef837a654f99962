//! The parameters of training, with XGBoost's meanings and defaults.

mod config;
pub use config::Config;

mod constraints;
pub use constraints::FeatureRef;

mod dialect;
mod document;
mod entry;
mod inert;
mod manual;
mod special;
mod table;
mod value;

#[cfg(test)]
mod tests;

use super::{Metric, Objective};

/// `grow_policy`: which leaf is split next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum GrowPolicy {
    /// The one nearest the root.
    #[default]
    DepthWise,
    /// The one with the greatest gain.
    LossGuide,
}

/// `sampling_method`: how rows are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum SamplingMethod {
    /// All with the same chance.
    #[default]
    Uniform,
    /// In proportion to their gradients.
    GradientBased,
}

/// `multi_strategy`: how several outputs are fitted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum MultiStrategy {
    /// A tree for each output.
    #[default]
    OneOutputPerTree,
    /// One tree with vector leaves.
    MultiOutputTree,
}

/// `sample_type`: how DART draws the trees to drop.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DropSampling {
    /// All with the same chance.
    #[default]
    Uniform,
    /// In proportion to their weights.
    Weighted,
}

/// `normalize_type`: how much a new DART tree weighs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DropNormalization {
    /// As much as one dropped tree.
    #[default]
    Tree,
    /// As much as all dropped trees.
    Forest,
}

/// Dropout of earlier trees. The default drops none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dart {
    /// The share of trees dropped in a round.
    pub rate_drop: f32,
    /// Whether a round drops at least one.
    pub one_drop: bool,
    /// The chance that a round drops none.
    pub skip_drop: f32,
    /// How they are drawn.
    pub sample_type: DropSampling,
    /// How the new trees are weighed.
    pub normalize_type: DropNormalization,
}

/// Everything that shapes a model, besides the data and the number of rounds.
#[derive(Clone, Debug, PartialEq)]
pub struct Params {
    /// The loss.
    pub objective: Objective,
    /// The metrics of evaluation sets; the objective's own if empty.
    pub eval_metric: Vec<Metric>,
    /// Leaves out the objective's own metric.
    pub disable_default_eval_metric: bool,
    /// The prediction before any tree, for all outputs or for each; estimated from the labels if `None`.
    pub base_score: Option<Vec<f32>>,
    /// The factor on the weights of rows labelled 1.
    pub scale_pos_weight: f32,
    /// The factor on each new leaf.
    pub eta: f32,
    /// The least gain of a split.
    pub gamma: f32,
    /// The L2 penalty on leaves.
    pub lambda: f32,
    /// The L1 penalty on leaves.
    pub alpha: f32,
    /// The least sum of hessians in a leaf.
    pub min_child_weight: f32,
    /// The least number of rows in a leaf, not counting those of weight zero or outside the sample.
    pub min_data_in_leaf: u32,
    /// The greatest leaf, before `eta`; 0 for no limit.
    pub max_delta_step: f32,
    /// The greatest depth; 0 for no limit.
    pub max_depth: u32,
    /// The most leaves in a tree; 0 for no limit.
    pub max_leaves: u32,
    /// Which leaf is split next.
    pub grow_policy: GrowPolicy,
    /// The most bins of a numeric feature.
    pub max_bin: u32,
    /// A feature with fewer categories than this is split one category against the rest.
    pub max_cat_to_onehot: u32,
    /// A split looks at fewer categories than this from each end of their order.
    pub max_cat_threshold: u32,
    /// The share of rows that each tree sees.
    pub subsample: f32,
    /// How they are drawn.
    pub sampling_method: SamplingMethod,
    /// The share of columns that a tree may use.
    pub colsample_bytree: f32,
    /// The share of the tree's columns that a level may use.
    pub colsample_bylevel: f32,
    /// The share of the level's columns that a node may use.
    pub colsample_bynode: f32,
    /// Features in which the prediction may only rise (1) or only fall (-1).
    pub monotone_constraints: Vec<(FeatureRef, i8)>,
    /// Sets of features that may share a path.
    pub interaction_constraints: Vec<Vec<FeatureRef>>,
    /// The trees in each round for each output.
    pub num_parallel_tree: u32,
    /// How several outputs are fitted.
    pub multi_strategy: MultiStrategy,
    /// Dropout.
    pub dart: Dart,
    /// The seed of all sampling.
    pub seed: u64,
    /// The bytes that training may take on each device; `None` for what the device can hold.
    pub device_memory: Option<u64>,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            objective: Objective::default(),
            eval_metric: Vec::new(),
            disable_default_eval_metric: false,
            base_score: None,
            scale_pos_weight: 1.0,
            eta: 0.3,
            gamma: 0.0,
            lambda: 1.0,
            alpha: 0.0,
            min_child_weight: 1.0,
            min_data_in_leaf: 0,
            max_delta_step: 0.0,
            max_depth: 6,
            max_leaves: 0,
            grow_policy: GrowPolicy::default(),
            max_bin: 256,
            max_cat_to_onehot: 4,
            max_cat_threshold: 64,
            subsample: 1.0,
            sampling_method: SamplingMethod::default(),
            colsample_bytree: 1.0,
            colsample_bylevel: 1.0,
            colsample_bynode: 1.0,
            monotone_constraints: Vec::new(),
            interaction_constraints: Vec::new(),
            num_parallel_tree: 1,
            multi_strategy: MultiStrategy::default(),
            dart: Dart::default(),
            seed: 0,
            device_memory: None,
        }
    }
}
