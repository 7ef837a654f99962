//! The attributes of a model that clboost itself reads.

use std::ops::Range;
use std::str::FromStr;

use super::Model;

const BEST_ITERATION: &str = "best_iteration";
const BEST_SCORE: &str = "best_score";
/// A JSON array of strings.
const CLASS_NAMES: &str = "class_names";

impl Model {
    /// The round, counted from 0, at which early stopping saw the best score.
    pub fn best_iteration(&self) -> Option<usize> {
        self.parsed(BEST_ITERATION)
    }

    /// Stores or removes the best round.
    pub fn set_best_iteration(&mut self, round: Option<usize>) {
        self.store(BEST_ITERATION, round);
    }

    /// The best score that early stopping saw.
    pub fn best_score(&self) -> Option<f64> {
        self.parsed(BEST_SCORE)
    }

    /// Stores or removes the best score.
    pub fn set_best_score(&mut self, score: Option<f64>) {
        self.store(BEST_SCORE, score);
    }

    /// The rounds that are used when none are asked for: up to the best one, if one is stored.
    pub fn default_rounds(&self) -> Range<usize> {
        0..self.best_iteration().map_or(usize::MAX, |best| best.saturating_add(1)).min(self.rounds())
    }

    /// The label that each class number stands for.
    pub fn class_names(&self) -> Option<Vec<String>> {
        serde_json::from_str(self.attributes().get(CLASS_NAMES)?).ok()
    }

    /// Stores or removes the classes' labels.
    pub fn set_class_names(&mut self, names: Option<&[String]>) {
        self.store(CLASS_NAMES, names.map(serde_json::Value::from));
    }

    fn parsed<T: FromStr>(&self, key: &str) -> Option<T> {
        self.attributes().get(key)?.parse().ok()
    }

    fn store(&mut self, key: &str, value: Option<impl ToString>) {
        match value {
            Some(value) => self.attributes_mut().insert(key.into(), value.to_string()),
            None => self.attributes_mut().remove(key),
        };
    }
}
