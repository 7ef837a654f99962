//! An objective and its settings, as XGBoost stores them.

use crate::format::document::{Value, json};
use crate::format::{Parsed, excerpt};
use crate::train::{Distribution, Objective, PairMethod, Ranking};

const SWITCHES: [(&str, bool); 4] = [("0", false), ("1", true), ("false", false), ("true", true)];

/// `lambdarank_num_pair_per_sample` when it was left to the method.
const PAIRS_NOT_SET: u32 = u32::MAX;

/// The key of the object that holds an objective's settings.
fn section(objective: &Objective) -> Option<&'static str> {
    Some(match objective {
        Objective::PseudoHuber { .. } => "pseudo_huber_param",
        Objective::Quantile { .. } => "quantile_loss_param",
        Objective::Expectile { .. } => "expectile_loss_param",
        Objective::Poisson { .. } => "poisson_regression_param",
        Objective::Tweedie { .. } => "tweedie_regression_param",
        Objective::Softmax { .. } | Objective::Softprob { .. } => "softmax_multiclass_param",
        Objective::Aft { .. } => "aft_loss_param",
        Objective::Rank(_) => "lambdarank_param",
        Objective::SquaredLogError | Objective::Hinge | Objective::AbsoluteError | Objective::Cox => {
            return None;
        }
        _ => "reg_loss_param",
    })
}

pub(super) fn read(stored: &Value, outputs: usize) -> Parsed<Objective> {
    let name = stored.get_text("name")?;
    let unknown = |_| format!("{} is not an objective of XGBoost 1.0 to 3.4", excerpt(name.as_bytes()));
    let mut objective: Objective = name.parse().map_err(unknown)?;
    let settings = section(&objective).and_then(|key| stored.find(key)).unwrap_or(&Value::Null);
    match &mut objective {
        Objective::PseudoHuber { slope } => *slope = settings.setting_or("huber_slope", *slope)?,
        Objective::Quantile { levels } => *levels = floats(settings, "quantile_alpha")?,
        Objective::Expectile { levels } => *levels = floats(settings, "expectile_alpha")?,
        Objective::Poisson { max_delta_step: step } => {
            *step = settings.setting_or("max_delta_step", *step)?
        }
        Objective::Tweedie { variance_power: power } => {
            *power = settings.setting_or("tweedie_variance_power", *power)?;
        }
        Objective::Softmax { classes } | Objective::Softprob { classes } => {
            *classes = settings.setting_or("num_class", outputs)?;
        }
        Objective::Aft { distribution, scale } => {
            choose(settings, "aft_loss_distribution", Distribution::NAMES, distribution)?;
            *scale = settings.setting_or("aft_loss_distribution_scale", *scale)?;
        }
        Objective::Rank(ranking) => {
            choose(settings, "lambdarank_pair_method", PairMethod::NAMES, &mut ranking.pair_method)?;
            choose(settings, "lambdarank_normalization", &SWITCHES, &mut ranking.normalization)?;
            choose(settings, "lambdarank_score_normalization", &SWITCHES, &mut ranking.score_normalization)?;
            choose(settings, "ndcg_exp_gain", &SWITCHES, &mut ranking.exponential_gain)?;
            let pairs = settings.setting_or("lambdarank_num_pair_per_sample", PAIRS_NOT_SET)?;
            ranking.pairs_per_sample = (pairs != PAIRS_NOT_SET).then_some(pairs);
        }
        _ => {}
    }
    Ok(objective)
}

/// `scale_pos_weight`, which XGBoost goes on using if it trains the model further.
pub(super) fn positive_weight(stored: &Value) -> Option<f32> {
    stored.find("reg_loss_param")?.setting("scale_pos_weight").ok()
}

/// A setting that is one number, or several in brackets.
pub(super) fn floats(settings: &Value, key: &str) -> Parsed<Vec<f32>> {
    let text = settings.get_text(key)?;
    let numbers = json::numbers(text.trim_matches(['[', ']', '(', ')', ',', ' ']).as_bytes());
    numbers.ok_or_else(|| format!("`{key}` cannot be {}", excerpt(text.as_bytes())))
}

fn choose<T: Copy>(settings: &Value, key: &str, choices: &[(&str, T)], chosen: &mut T) -> Parsed<()> {
    if settings.find(key).is_some() {
        let name = settings.get_text(key)?;
        let choice = choices.iter().find(|choice| choice.0 == name);
        *chosen = choice.ok_or_else(|| format!("`{key}` cannot be {}", excerpt(name.as_bytes())))?.1;
    }
    Ok(())
}

fn name_of<T: PartialEq>(choices: &[(&str, T)], chosen: &T) -> String {
    choices.iter().filter(|choice| choice.1 == *chosen).take(1).map(|choice| choice.0).collect()
}

pub(super) fn write(objective: &Objective, positive_weight: Option<f32>) -> Value<'static> {
    let settings = match objective {
        Objective::PseudoHuber { slope } => vec![("huber_slope", slope.to_string())],
        Objective::Quantile { levels } => vec![("quantile_alpha", json::float_list(levels))],
        Objective::Expectile { levels } => vec![("expectile_alpha", json::float_list(levels))],
        Objective::Poisson { max_delta_step } => vec![("max_delta_step", max_delta_step.to_string())],
        Objective::Tweedie { variance_power } => vec![("tweedie_variance_power", variance_power.to_string())],
        Objective::Softmax { classes } | Objective::Softprob { classes } => {
            vec![("num_class", classes.to_string())]
        }
        Objective::Aft { distribution, scale } => vec![
            ("aft_loss_distribution", name_of(Distribution::NAMES, distribution)),
            ("aft_loss_distribution_scale", scale.to_string()),
        ],
        Objective::Rank(ranking) => ranking_settings(ranking),
        _ => vec![("scale_pos_weight", positive_weight.unwrap_or(1.0).to_string())],
    };
    let settings = Value::object(settings.into_iter().map(|(key, text)| (key, Value::text(text))));
    let name = ("name", Value::text(objective.name()));
    Value::object(std::iter::once(name).chain(section(objective).map(|key| (key, settings))))
}

fn ranking_settings(ranking: &Ranking) -> Vec<(&'static str, String)> {
    vec![
        ("lambdarank_normalization", name_of(&SWITCHES, &ranking.normalization)),
        ("lambdarank_num_pair_per_sample", ranking.pairs_per_sample.unwrap_or(PAIRS_NOT_SET).to_string()),
        ("lambdarank_pair_method", name_of(PairMethod::NAMES, &ranking.pair_method)),
        ("lambdarank_score_normalization", name_of(&SWITCHES, &ranking.score_normalization)),
        ("ndcg_exp_gain", name_of(&SWITCHES, &ranking.exponential_gain)),
    ]
}
