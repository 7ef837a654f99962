//! LightGBM's and older XGBoost's ways of saying things, rewritten as XGBoost 3's.

use super::config::Given;
use super::special::metric_names;

/// Other names, between spaces, and XGBoost's.
pub(super) type Synonyms = &'static [(&'static str, &'static str)];

pub(super) const OBJECTIVES: Synonyms = &[
    ("regression regression_l2 l2 mse mean_squared_error rmse reg:linear", "reg:squarederror"),
    ("regression_l1 l1 mae mean_absolute_error", "reg:absoluteerror"),
    ("binary", "binary:logistic"),
    ("cross_entropy xentropy", "reg:logistic"),
    ("multiclass softmax", "multi:softprob"),
    ("quantile", "reg:quantileerror"),
    ("poisson", "count:poisson"),
    ("gamma", "reg:gamma"),
    ("tweedie", "reg:tweedie"),
    ("lambdarank", "rank:ndcg"),
];

pub(super) const METRICS: Synonyms = &[
    ("l2_root root_mean_squared_error", "rmse"),
    ("l1 regression_l1 mean_absolute_error", "mae"),
    ("mean_absolute_percentage_error", "mape"),
    ("binary_logloss binary cross_entropy xentropy", "logloss"),
    ("binary_error", "error"),
    ("multi_logloss multiclass softmax", "mlogloss"),
    ("multi_error", "merror"),
    ("lambdarank", "ndcg"),
    ("mean_average_precision", "map"),
];

/// Metrics whose counterpart here gives other numbers.
pub(super) const NEAR_METRICS: Synonyms = &[
    ("l2 mse mean_squared_error regression regression_l2", "rmse"),
    ("average_precision", "aucpr"),
    ("poisson", "poisson-nloglik"),
    ("gamma", "gamma-nloglik"),
    ("gamma_deviance", "gamma-deviance"),
];

fn translate(synonyms: Synonyms, name: &str) -> Option<&'static str> {
    synonyms.iter().find(|(others, _)| others.split(' ').any(|other| other == name)).map(|&(_, ours)| ours)
}

/// Whether a spelling of `max_leaves` comes from a library that grows leaf by leaf.
pub(super) fn is_leaf_wise(spelling: &str) -> bool {
    matches!(spelling, "num_leaves" | "num_leaf" | "max_leaf_nodes")
}

/// Rewrites values, and the one name whose meaning depends on the library.
pub(super) fn rewrite(pairs: &mut Vec<Given>, warnings: &mut Vec<String>) {
    let leaf_wise = pairs.iter().any(|pair| is_leaf_wise(&pair.spelling));
    let quantile = pairs.iter().any(|pair| pair.name == "objective" && pair.text == "quantile");
    for pair in pairs.iter_mut() {
        match pair.name {
            "objective" => pair.text = translate(OBJECTIVES, &pair.text).unwrap_or(&pair.text).into(),
            "eval_metric" if matches!(pair.text.as_str(), "None" | "null" | "custom" | "na") => {
                (pair.name, pair.text) = ("disable_default_eval_metric", "true".into());
            }
            "eval_metric" => {
                let names = metric_names(&pair.text).map(|name| metric(name, warnings));
                pair.text = names.collect::<Vec<_>>().join(",");
            }
            "alpha" if quantile && pair.spelling == "alpha" => pair.name = "quantile_alpha",
            "max_depth" if leaf_wise && pair.text == "-1" => pair.text = "0".into(),
            "verbosity" if pair.text.starts_with('-') => pair.text = "0".into(),
            "verbosity" if pair.text.eq_ignore_ascii_case("false") => pair.text = "0".into(),
            "verbosity" if pair.text.eq_ignore_ascii_case("true") => pair.text = "1".into(),
            _ => {}
        }
    }
    if quantile && pairs.iter().all(|pair| pair.name != "quantile_alpha") {
        pairs.push(Given { name: "quantile_alpha", spelling: "alpha".into(), text: "0.9".into() });
    }
}

fn metric<'a>(name: &'a str, warnings: &mut Vec<String>) -> &'a str {
    let near = translate(NEAR_METRICS, name);
    warnings.extend(near.map(|near| format!("metric `{name}` is reported as `{near}`, whose values differ")));
    near.or(translate(METRICS, name)).unwrap_or(name)
}
