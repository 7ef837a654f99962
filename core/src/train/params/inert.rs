//! Names that XGBoost or LightGBM knows and that set nothing here, and names that nobody knows.

use super::table::Entry;
use crate::{Error, Result};

/// Names with no effect.
pub(super) struct Inert {
    /// The names, between spaces.
    pub names: &'static str,
    /// Values that ask for what happens anyway, and so get no warning.
    pub usual: &'static str,
    /// Whether another value asks for a different kind of model, and so is an error.
    pub refused: bool,
    pub reason: &'static str,
}

const fn warned(names: &'static str, usual: &'static str, reason: &'static str) -> Inert {
    Inert { names, usual, refused: false, reason }
}

const fn refused(names: &'static str, usual: &'static str, reason: &'static str) -> Inert {
    Inert { names, usual, refused: true, reason }
}

#[rustfmt::skip]
pub(super) const INERT: &[Inert] = &[
    refused("booster boosting boosting_type", "gbtree gbdt dart",
        "only trees are boosted; use `rate_drop` for DART, `num_parallel_tree` for a forest, \
         `sampling_method` for GOSS, and a linear model such as scikit-learn's ElasticNet for `gblinear`"),
    refused("process_type", "default", "training only adds trees; use `refit` to renew a model's leaves"),
    warned("tree_method", "auto hist", "trees always grow from histograms, and `device` says where"),
    warned("updater updater_seq refresh_leaf sketch_eps sketch_ratio default_direction", "",
        "trees always grow from histograms"),
    warned("predictor gpu_id n_gpus fail_on_invalid_gpu_id gpu_platform_id gpu_device_id", "",
        "`device` says where to run"),
    warned("silent", "", "use `verbosity`"),
    warned("n_estimators num_round num_rounds num_boost_round nrounds num_iterations num_trees \
            early_stopping_rounds early_stopping_round", "",
        "the number of rounds and early stopping are arguments of training"),
    warned("missing enable_categorical feature_types feature_weights num_feature", "",
        "it belongs to the data"),
    warned("importance_type use_label_encoder callbacks", "", "it belongs to the scikit-learn estimators"),
    warned("boost_from_average", "true 1", "give `base_score` to start from a fixed value"),
    warned("lambdarank_unbiased lambdarank_bias_norm", "false 0", "position bias is not estimated"),
    warned("num_pairsample fix_list_weight", "", "use `lambdarank_num_pair_per_sample`"),
    warned("bagging_freq subsample_freq", "1", "`subsample` draws rows anew for every tree"),
    warned("seed_per_iteration bagging_seed feature_fraction_seed drop_seed", "",
        "all sampling follows from `seed` and the round"),
    warned("deterministic deterministic_histogram", "true 1", "results always repeat exactly"),
    warned("feature_selector top_k lambda_bias", "", "it belongs to `gblinear`"),
    warned("single_precision_histogram max_cached_hist_node sparse_threshold opt_dense_col debug_synchronize \
            use_rmm use_cuda_async_pool extmem_single_page enable_feature_grouping num_output_group \
            force_col_wise force_row_wise gpu_use_dp histogram_pool_size", "",
        "it tunes another library's internals"),
];

/// Judges a name that is not in the table. Returns its warning, if it gets one.
pub(super) fn judge(name: &str, text: &str, strict: bool) -> Result<Option<String>> {
    let Some(inert) = INERT.iter().find(|inert| inert.names.split(' ').any(|known| known == name)) else {
        let error = Error::parameter(name, format!("unknown; did you mean `{}`?", nearest(name)));
        return if strict { Err(error) } else { Ok(Some(error.to_string())) };
    };
    if inert.usual.split_whitespace().any(|usual| usual.eq_ignore_ascii_case(text)) {
        Ok(None)
    } else if inert.refused {
        Err(Error::parameter(name, format!("{text:?} is not supported: {}", inert.reason)))
    } else {
        Ok(Some(format!("parameter `{name}={text}` has no effect: {}", inert.reason)))
    }
}

fn nearest(name: &str) -> &'static str {
    let name = name.to_lowercase();
    let inert = INERT.iter().flat_map(|inert| inert.names.split(' '));
    let likeness = |known| strsim::normalized_damerau_levenshtein(&name, known);
    let known = Entry::all().flat_map(Entry::spellings).chain(inert);
    known.min_by(|a, b| likeness(b).total_cmp(&likeness(a))).unwrap_or_default()
}
