//! Every parameter: its names, its field, its range and what it means.

use std::ops::Bound::{self, Excluded, Included};

use super::Config;
use super::special::{Bytes, Seed, ThreadCount};
use super::value::Value;
use crate::data::MAX_BINS;
use crate::train::{Distribution, Metric, Objective, Ranking};

/// Calls its second argument with each field that a parameter sets: none, if it has no effect.
type Fields = fn(&mut Config, &mut dyn FnMut(&mut dyn Value));

/// The numbers that a parameter takes.
pub(super) type Range = (Bound<f64>, Bound<f64>);

/// One parameter.
pub(super) struct Entry {
    /// Its name, then its aliases, between spaces.
    pub names: &'static str,
    pub range: Range,
    pub fields: Fields,
    pub about: &'static str,
}

/// Parameters that belong together.
pub(super) struct Section {
    pub title: &'static str,
    /// Where XGBoost's configuration has most of them.
    pub path: &'static str,
    pub entries: &'static [Entry],
}

const INFINITY: Bound<f64> = Excluded(f64::INFINITY);
const ANY: Range = (Excluded(f64::NEG_INFINITY), INFINITY);
const FROM_0: Range = (Included(0.0), INFINITY);
const FROM_1: Range = (Included(1.0), INFINITY);
const POSITIVE: Range = (Excluded(0.0), INFINITY);
const SHARE: Range = (Excluded(0.0), Included(1.0));
const CHANCE: Range = (Included(0.0), Included(1.0));
/// Each of these is a tree in every round, so that more would only exhaust memory.
const TREES: Range = (Included(1.0), Included(100_000.0));

const fn entry(names: &'static str, range: Range, fields: Fields, about: &'static str) -> Entry {
    Entry { names, range, fields, about }
}

/// A field of [`super::Params`].
macro_rules! param {
    ($($field:ident).+) => { |config, visit| visit(&mut config.params.$($field).+) };
}

/// A setting of some objectives, and of a metric that would otherwise follow them.
macro_rules! setting {
    ($objective:pat => $field:expr $(, $metric:pat => $metric_field:expr)?) => {
        |config, visit| {
            if let $objective = &mut config.params.objective {
                return visit($field);
            }
            $(for metric in &mut config.params.eval_metric {
                if let $metric = metric {
                    visit($metric_field);
                }
            })?
        }
    };
}

const NOISE: (Distribution, f32) = (Distribution::Normal, 1.0);

/// Parameters are set in this order, so the objective and the metrics stand before their settings.
pub(super) const SECTIONS: [Section; 5] = [
    Section { title: "Task", path: "learner_train_param", entries: TASK },
    Section { title: "Settings of objectives", path: "objective/settings", entries: SETTINGS },
    Section { title: "Trees", path: "gradient_booster/tree_train_param", entries: TREE },
    Section { title: "Dropout (DART)", path: "gradient_booster/dart_train_param", entries: DART },
    Section { title: "Running", path: "generic_param", entries: RUNNING },
];

#[rustfmt::skip]
const TASK: &[Entry] = &[
    entry("objective objective_type application", ANY, param!(objective),
        "The loss to minimise; `multi:softmax` if only `num_class` is given."),
    entry("eval_metric metric metrics", ANY, param!(eval_metric),
        "The metrics of evaluation sets; the objective's own if none is given."),
    entry("disable_default_eval_metric", ANY, param!(disable_default_eval_metric),
        "Leaves out the objective's own metric."),
    entry("base_score", ANY, param!(base_score),
        "The prediction before any tree, for all outputs or each; estimated from the labels if not given."),
    entry("num_target", TREES, |config, visit| visit(&mut config.targets),
        "The number of label columns, which is checked against the data."),
    entry("multi_strategy", ANY, param!(multi_strategy),
        "A tree for each output, or one tree with vector leaves."),
    entry("seed random_state random_seed", ANY, |config, visit| visit(&mut Seed(&mut config.params.seed)),
        "The seed of all sampling."),
];

#[rustfmt::skip]
pub(super) const SETTINGS: &[Entry] = &[
    entry("num_class num_classes", (Included(0.0), TREES.1),
        setting!(Objective::Softmax { classes } | Objective::Softprob { classes } => classes),
        "The number of classes, for `multi:softmax` and `multi:softprob`."),
    entry("scale_pos_weight", FROM_0,
        |config, visit| if config.params.objective.takes_scale_pos_weight() {
            visit(&mut config.params.scale_pos_weight);
        },
        "The factor on the weights of rows labelled 1."),
    entry("huber_slope", POSITIVE,
        setting!(Objective::PseudoHuber { slope } => slope, Metric::Mphe { slope } => slope),
        "Where the pseudo-Huber loss turns from squared to absolute."),
    entry("quantile_alpha", CHANCE,
        setting!(Objective::Quantile { levels } => levels, Metric::Quantile { levels } => levels),
        "The quantiles to fit, in rising order."),
    entry("expectile_alpha", CHANCE,
        setting!(Objective::Expectile { levels } => levels, Metric::Expectile { levels } => levels),
        "The expectiles to fit, in rising order."),
    entry("poisson_max_delta_step", FROM_0, setting!(Objective::Poisson { max_delta_step } => max_delta_step),
        "What `count:poisson` adds to the margin in its hessian; follows `max_delta_step` if not given."),
    entry("tweedie_variance_power", (Included(1.0), Included(2.0)),
        setting!(Objective::Tweedie { variance_power } => variance_power),
        "The power of `reg:tweedie`: 1 is Poisson, 2 is gamma."),
    entry("aft_loss_distribution", ANY,
        setting!(Objective::Aft { distribution, .. } => distribution,
            Metric::AftNLogLik { noise } => &mut noise.get_or_insert(NOISE).0),
        "The noise of `survival:aft`."),
    entry("aft_loss_distribution_scale", POSITIVE,
        setting!(Objective::Aft { scale, .. } => scale,
            Metric::AftNLogLik { noise } => &mut noise.get_or_insert(NOISE).1),
        "The scale of that noise."),
    entry("lambdarank_pair_method", ANY,
        setting!(Objective::Rank(Ranking { pair_method, .. }) => pair_method),
        "Pairs the top rows with all below them, or each row with some drawn at random."),
    entry("lambdarank_num_pair_per_sample lambdarank_truncation_level", FROM_1,
        setting!(Objective::Rank(Ranking { pairs_per_sample, .. }) => pairs_per_sample),
        "The top rows (32 if not given), or the pairs drawn for each row (1)."),
    entry("lambdarank_normalization lambdarank_norm", ANY,
        setting!(Objective::Rank(Ranking { normalization, .. }) => normalization),
        "Scales each query's gradients by their total."),
    entry("lambdarank_score_normalization", ANY,
        setting!(Objective::Rank(Ranking { score_normalization, .. }) => score_normalization),
        "Divides a pair's weight by the gap between its scores."),
    entry("ndcg_exp_gain", ANY,
        setting!(Objective::Rank(Ranking { exponential_gain, .. }) => exponential_gain,
            Metric::Ndcg { exponential_gain, .. } => exponential_gain),
        "Takes 2^label - 1 as a row's gain, not the label itself."),
];

#[rustfmt::skip]
const TREE: &[Entry] = &[
    entry("eta learning_rate shrinkage_rate", FROM_0, param!(eta), "The factor on each new leaf."),
    entry("gamma min_split_loss min_gain_to_split min_split_gain", FROM_0, param!(gamma),
        "The least gain of a split."),
    entry("lambda reg_lambda lambda_l2 l2_regularization", FROM_0, param!(lambda),
        "The L2 penalty on leaves."),
    entry("alpha reg_alpha lambda_l1 l1_regularization", FROM_0, param!(alpha), "The L1 penalty on leaves."),
    entry("min_child_weight min_sum_hessian_in_leaf min_sum_hessian min_hessian", FROM_0,
        param!(min_child_weight), "The least sum of hessians in a leaf."),
    entry("min_data_in_leaf min_child_samples min_samples_leaf min_data_per_leaf min_data", FROM_0,
        param!(min_data_in_leaf), "The least number of rows in a leaf."),
    entry("max_delta_step max_leaf_output max_tree_output", FROM_0, param!(max_delta_step),
        "The greatest leaf before `eta`; 0 for no limit. 0.7 for `count:poisson` if not given."),
    entry("max_depth", FROM_0, param!(max_depth), "The greatest depth; 0 for no limit."),
    entry("max_leaves num_leaves num_leaf max_leaf_nodes", FROM_0, param!(max_leaves),
        "The most leaves in a tree; 0 for no limit. The aliases also make `lossguide` and no depth limit \
         the defaults."),
    entry("grow_policy", ANY, param!(grow_policy),
        "Splits the leaf nearest the root first, or the one with the greatest gain."),
    entry("max_bin max_bins", (Included(2.0), Included(MAX_BINS as f64)), param!(max_bin),
        "The most bins of a numeric feature."),
    entry("max_cat_to_onehot", FROM_1, param!(max_cat_to_onehot),
        "A feature with fewer categories than this is split one category against the rest."),
    entry("max_cat_threshold", FROM_1, param!(max_cat_threshold),
        "A split looks at fewer categories than this from each end of their order."),
    entry("subsample bagging_fraction sub_row", SHARE, param!(subsample),
        "The share of rows that each tree sees."),
    entry("sampling_method", ANY, param!(sampling_method),
        "Draws rows with equal chances, or in proportion to their gradients."),
    entry("colsample_bytree feature_fraction sub_feature", SHARE, param!(colsample_bytree),
        "The share of columns that a tree may use."),
    entry("colsample_bylevel", SHARE, param!(colsample_bylevel),
        "The share of the tree's columns that a level may use."),
    entry("colsample_bynode feature_fraction_bynode", SHARE, param!(colsample_bynode),
        "The share of the level's columns that a node may use."),
    entry("monotone_constraints monotone_constraint monotonic_cst", (Included(-1.0), Included(1.0)),
        param!(monotone_constraints), "Columns in which the prediction may only rise (1) or only fall (-1)."),
    entry("interaction_constraints", ANY, param!(interaction_constraints),
        "Sets of columns that may share a path."),
    entry("num_parallel_tree", TREES, param!(num_parallel_tree),
        "The trees in each round for each output: a random forest."),
];

#[rustfmt::skip]
const DART: &[Entry] = &[
    entry("rate_drop drop_rate", CHANCE, param!(dart.rate_drop), "The share of trees dropped in a round."),
    entry("one_drop", ANY, param!(dart.one_drop), "Drops at least one tree in a round."),
    entry("skip_drop", CHANCE, param!(dart.skip_drop), "The chance that a round drops none."),
    entry("sample_type", ANY, param!(dart.sample_type),
        "Draws trees with equal chances, or in proportion to their weights."),
    entry("normalize_type", ANY, param!(dart.normalize_type),
        "A new tree weighs as much as one dropped tree, or as all of them."),
];

#[rustfmt::skip]
const RUNNING: &[Entry] = &[
    entry("device device_type", ANY, |config, visit| visit(&mut config.device),
        "Where to run, as [devices.md](devices.md) describes; `auto` if not given."),
    entry("device_memory", FROM_1, |config, visit| visit(&mut Bytes(&mut config.params.device_memory)),
        "What training may take on each device; all that it can hold if not given."),
    entry("nthread n_jobs num_threads nthreads num_thread", ANY,
        |config, visit| visit(&mut ThreadCount(&mut config.threads)),
        "The CPU threads; 0 or less for all."),
    entry("verbosity verbose", (Included(0.0), Included(3.0)), |config, visit| visit(&mut config.verbosity),
        "0 silences warnings; 2 and 3 also report the device."),
    entry("validate_parameters", ANY, |config, visit| visit(&mut config.strict),
        "If false, an unknown name is a warning and not an error."),
];
