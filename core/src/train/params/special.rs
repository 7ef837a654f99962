//! Values with a text form of their own: objectives, metrics, seeds, thread counts and sizes.

use super::value::{Problem, Value, expected, items, whole};
use crate::Error;
use crate::train::{Metric, Objective};

fn problem_of(error: Error) -> Problem {
    match error {
        Error::Parameter { problem, .. } => problem,
        other => other.to_string(),
    }
}

impl Value for Objective {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        // Naming the same objective again keeps its settings.
        if text != self.name() || matches!(self, Self::Custom(_)) {
            *self = text.parse().map_err(problem_of)?;
        }
        Ok(())
    }

    fn text(&self) -> Option<String> {
        Some(self.name().into())
    }

    fn kind(&self) -> String {
        "an [objective](#objectives)".into()
    }
}

/// The names in a list of metrics, which may be quoted.
pub(super) fn metric_names(text: &str) -> impl Iterator<Item = &str> {
    items(text).map(|name| name.trim_matches(['"', '\'']))
}

impl Value for Vec<Metric> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        self.clear();
        for name in metric_names(text) {
            let metric = name.parse().map_err(problem_of)?;
            if !self.contains(&metric) {
                self.push(metric);
            }
        }
        Ok(())
    }

    fn text(&self) -> Option<String> {
        self.iter().map(Metric::to_string).reduce(|names, name| format!("{names},{name}"))
    }

    fn kind(&self) -> String {
        "[metrics](#metrics), between commas".into()
    }
}

/// A seed, which is signed in XGBoost and unsigned in NumPy.
pub(super) struct Seed<'a>(pub &'a mut u64);

impl Value for Seed<'_> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        *self.0 = whole(text).ok_or_else(|| expected(self, text))? as u64;
        Ok(())
    }

    fn text(&self) -> Option<String> {
        self.0.text()
    }

    fn kind(&self) -> String {
        self.0.kind()
    }
}

/// A number of threads, in which anything below 1 means all.
pub(super) struct ThreadCount<'a>(pub &'a mut Option<usize>);

impl Value for ThreadCount<'_> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        let count = whole(text).ok_or_else(|| expected(self, text))?;
        *self.0 = usize::try_from(count).ok().filter(|&count| count > 0);
        Ok(())
    }

    fn text(&self) -> Option<String> {
        self.0.unwrap_or(0).text()
    }

    fn kind(&self) -> String {
        self.0.kind()
    }
}

/// A number of bytes, with or without a unit.
pub(super) struct Bytes<'a>(pub &'a mut Option<u64>);

impl Value for Bytes<'_> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        *self.0 = Some(parse_size::parse_size(text).map_err(|_| expected(self, text))?);
        Ok(())
    }

    fn text(&self) -> Option<String> {
        self.0.text()
    }

    fn numbers(&self) -> Vec<f64> {
        self.0.numbers()
    }

    fn kind(&self) -> String {
        "a size, such as `512MiB` or `2GB`".into()
    }
}
