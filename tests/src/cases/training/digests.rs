//! Fixed jobs whose model files and predictions are the same on every device.
//!
//! A change that is meant to alter models must replace these digests. The failure prints the new ones.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::math::hash;

use super::sample::{Labels, Sample, file, train};

/// Settings that between them use every part of the trainer, each with its labels and its digest.
pub const JOBS: [(&str, Labels, u64); 14] = [
    ("max_depth=6", Labels::Real, 0xf69f5961fc59d449),
    ("objective=binary:logistic max_depth=8 scale_pos_weight=2", Labels::Classes(2), 0xafe970aae2ecb423),
    ("objective=multi:softprob num_class=4 max_depth=4", Labels::Classes(4), 0xb4fee280a21cda45),
    ("grow_policy=lossguide max_depth=0 max_leaves=31 min_data_in_leaf=20", Labels::Real, 0x90b1cb88e0268ebf),
    (
        "max_bin=1024 alpha=0.5 max_delta_step=0.6 gamma=0.1 max_cat_threshold=5",
        Labels::Real,
        0x01f87d9826f42613,
    ),
    ("subsample=0.5 colsample_bytree=0.8 colsample_bylevel=0.8 seed=7", Labels::Real, 0x89534c56cde5afa0),
    (
        "subsample=0.3 sampling_method=gradient_based colsample_bynode=0.6 max_bin=16",
        Labels::Real,
        0x93a1d8fee8331741,
    ),
    (
        "monotone_constraints=(1,-1,0,1,-1,0,0,0,0) interaction_constraints=[[0,1,8],[2,3,4,5]]",
        Labels::Real,
        0xd71367102331409a,
    ),
    ("rate_drop=0.4 one_drop=1 subsample=0.8 max_depth=4", Labels::Real, 0x540f8ba2e5253e8d),
    ("num_parallel_tree=3 subsample=0.6 colsample_bynode=0.7 max_depth=4", Labels::Real, 0xe4798df49c7c4626),
    ("multi_strategy=multi_output_tree max_depth=4", Labels::Targets(3), 0x6a7d5118d869e38e),
    ("objective=reg:quantileerror quantile_alpha=[0.1,0.9] max_depth=3", Labels::Real, 0xe20b553d845a5509),
    ("objective=count:poisson max_depth=4", Labels::Positive, 0x50df9d5418d31531),
    ("objective=reg:tweedie max_depth=0 min_child_weight=30", Labels::Positive, 0x31f95f76fe86f862),
];

pub fn check(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, fresh) = (Sample::draw(3000, 11), Sample::draw(500, 12));
    let mut differing = Vec::new();
    for (settings, labels, expected) in JOBS {
        let model = train(settings, &sample.dataset(labels)?, 5, backend)?;
        let predictions =
            model.predictor(backend)?.predict_data(&fresh.dataset(labels)?, &Default::default())?;
        let words =
            file(&model)?.into_iter().map(u32::from).chain(predictions.iter().map(|value| value.to_bits()));
        let digest = words.fold(0, |digest, word| hash(digest, word.into()));
        if digest != expected {
            differing.push(format!("{settings}: {digest:#018x}"));
        }
    }
    assert!(differing.is_empty(), "other digests:\n{}", differing.join("\n"));
    Ok(())
}
