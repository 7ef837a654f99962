//! Finding, setting, checking and printing one parameter of the table.

use std::ops::{Bound, RangeBounds};

use super::Config;
use super::table::{Entry, SECTIONS};
use super::value::Problem;

impl Entry {
    /// All parameters, in the order in which they are set.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        SECTIONS.into_iter().flat_map(|section| section.entries)
    }

    /// The parameter with this name or alias.
    pub fn find(name: &str) -> Option<&'static Self> {
        Self::all().find(|entry| entry.spellings().any(|spelling| spelling == name))
    }

    pub fn name(&self) -> &'static str {
        self.names.split_once(' ').map_or(self.names, |(name, _)| name)
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    /// Sets the parameter, and tells whether it has a field under the present objective and metrics.
    pub fn set(&self, config: &mut Config, text: &str) -> Result<bool, Problem> {
        let mut outcome = Ok(false);
        (self.fields)(config, &mut |value| outcome = value.read(text).map(|()| true));
        let applies = outcome?;
        self.check(config).map(|()| applies)
    }

    /// Refuses a number out of range.
    pub fn check(&self, config: &mut Config) -> Result<(), Problem> {
        let mut numbers = Vec::new();
        (self.fields)(config, &mut |value| numbers.extend(value.numbers()));
        let Some(number) = numbers.into_iter().find(|number| !self.range.contains(number)) else {
            return Ok(());
        };
        let wanted = self.bounds().filter(|_| number.is_finite()).unwrap_or_else(|| "finite".into());
        Err(format!("must be {wanted}, found {}", number as f32))
    }

    /// The value; `None` if it is unset or has no field.
    pub fn text(&self, config: &mut Config) -> Option<String> {
        let mut text = None;
        (self.fields)(config, &mut |value| text = value.text());
        text
    }

    /// The range in words.
    pub fn bounds(&self) -> Option<String> {
        let words = |bound, included, excluded| match bound {
            Bound::Included(end) => Some(format!("{included} {end}")),
            Bound::Excluded(end) if f64::is_finite(end) => Some(format!("{excluded} {end}")),
            _ => None,
        };
        let ends = [words(self.range.0, "at least", "above"), words(self.range.1, "at most", "below")];
        ends.into_iter().flatten().reduce(|low, high| format!("{low} and {high}"))
    }
}
