//! Stopping once a metric no longer improves.

use super::Evaluation;
use crate::{Error, Result};

/// Watches one metric of one evaluation set, and says when to stop.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EarlyStopping {
    /// The rounds in a row without improvement after which training stops.
    pub patience: usize,
    /// By how much a score must beat the best to count as better.
    pub min_delta: f64,
    /// Whether higher is better; `None` to go by the metric.
    pub maximize: Option<bool>,
    /// The evaluation set; the last if `None`.
    pub set: Option<String>,
    /// The metric; the set's last if `None`.
    pub metric: Option<String>,
    /// The best round so far, and its score. Set it to go on from a checkpoint.
    pub best: Option<(usize, f64)>,
}

impl EarlyStopping {
    /// Stops after `patience` rounds in which the last metric of the last set did not improve.
    pub fn after(patience: usize) -> Self {
        Self { patience, ..Self::default() }
    }

    /// Takes the evaluations that followed `round`, and says whether training should stop.
    pub fn observe(&mut self, round: usize, evaluations: &[Evaluation]) -> Result<bool> {
        let named = |wanted: &Option<String>, name: &str| wanted.as_ref().is_none_or(|wanted| wanted == name);
        let watched = |one: &&Evaluation| named(&self.set, &one.set) && named(&self.metric, &one.metric);
        let Some(evaluation) = evaluations.iter().rfind(watched) else {
            let offered: Vec<_> =
                evaluations.iter().map(|one| format!("{}-{}", one.set, one.metric)).collect();
            let problem = match offered.as_slice() {
                [] => "it needs an evaluation set and a metric".to_owned(),
                _ => format!("its set and metric must be one of {}", offered.join(", ")),
            };
            return Err(Error::parameter("early_stopping_rounds", problem));
        };
        let sign = if self.maximize.unwrap_or(evaluation.higher_is_better) { 1.0 } else { -1.0 };
        let (best_round, _) = *self.best.insert(match self.best {
            Some(best)
                if !best.1.is_nan() && !beats(sign * evaluation.value, sign * best.1, self.min_delta) =>
            {
                best
            }
            _ => (round, evaluation.value),
        });
        Ok(round > best_round && round - best_round >= self.patience)
    }
}

/// False for a NaN score.
fn beats(score: f64, best: f64, margin: f64) -> bool {
    score - margin > best
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(mut stopping: EarlyStopping, higher_is_better: bool, scores: &[f64]) -> (Option<usize>, usize) {
        let evaluation =
            |value| Evaluation { set: "valid".into(), metric: "m".into(), value, higher_is_better };
        let mut rounds = scores.iter().enumerate();
        let stop = rounds.position(|(round, &score)| stopping.observe(round, &[evaluation(score)]).unwrap());
        (stop, stopping.best.unwrap().0)
    }

    #[test]
    fn a_tie_is_no_improvement() {
        assert_eq!(run(EarlyStopping::after(2), false, &[3.0, 2.0, 2.0, 2.5, 1.0]), (Some(3), 1));
    }

    #[test]
    fn the_metric_says_which_way_is_better() {
        assert_eq!(run(EarlyStopping::after(2), true, &[0.5, 0.6, 0.55, 0.7]), (None, 3));
    }

    #[test]
    fn gains_below_min_delta_do_not_count() {
        let stopping = EarlyStopping { min_delta: 0.5, ..EarlyStopping::after(2) };
        assert_eq!(run(stopping, false, &[3.0, 2.8, 2.6, 1.0]), (Some(2), 0));
    }

    #[test]
    fn nothing_to_watch_is_an_error() {
        assert!(EarlyStopping::after(1).observe(0, &[]).unwrap_err().to_string().contains("evaluation set"));
    }
}
