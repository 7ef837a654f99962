//! Parameters from (name, text) pairs, and back.

use std::collections::BTreeMap;

use super::table::{Entry, SETTINGS};
use super::value::whole;
use super::{GrowPolicy, Params, dialect, inert};
use crate::data::Dataset;
use crate::forest::Model;
use crate::train::Objective;
use crate::{Error, Result};

/// A parameter as the user gave it.
#[derive(Clone, Debug)]
pub(super) struct Given {
    /// Its name in the table.
    pub name: &'static str,
    pub spelling: String,
    pub text: String,
}

/// [`Params`], and beside them the parameters that cannot change a model.
#[derive(Clone, Debug)]
pub struct Config {
    /// What shapes the model.
    pub params: Params,
    /// `device`; `None` for `auto`.
    pub device: Option<String>,
    /// `nthread`; `None` for all.
    pub threads: Option<usize>,
    /// `verbosity`: at 0, warnings are not to be shown.
    pub verbosity: u32,
    /// `num_target`; `None` to go by the labels.
    pub targets: Option<usize>,
    pub(super) strict: bool,
    given: BTreeMap<&'static str, Given>,
}

impl Default for Config {
    fn default() -> Self {
        Self::around(Params::default())
    }
}

impl From<Params> for Config {
    /// Whatever differs from the defaults counts as given.
    fn from(params: Params) -> Self {
        let (mut config, mut defaults) = (Self::around(params), Self::default());
        for entry in Entry::all() {
            let default = entry.text(&mut defaults);
            if let Some(text) = entry.text(&mut config).filter(|text| Some(text) != default.as_ref()) {
                let name = entry.name();
                config.given.insert(name, Given { name, spelling: name.into(), text });
            }
        }
        config
    }
}

impl Config {
    fn around(params: Params) -> Self {
        let given = BTreeMap::new();
        Self { params, device: None, threads: None, verbosity: 1, targets: None, strict: true, given }
    }

    /// Sets parameters, given in any order, and returns warnings for the user. An error changes nothing.
    ///
    /// Of a repeated name the last value counts, except that metrics add up. Two aliases must agree.
    pub fn update(
        &mut self,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Vec<String>> {
        let (mut known, mut others, mut warnings) = (Vec::new(), BTreeMap::new(), Vec::new());
        for (name, text) in pairs {
            let (spelling, text) = (name.as_ref().trim().to_owned(), text.as_ref().trim().to_owned());
            match Entry::find(&spelling) {
                Some(entry) => known.push(Given { name: entry.name(), spelling, text }),
                None => drop(others.insert(spelling, text)),
            }
        }
        dialect::rewrite(&mut known, &mut warnings);
        let mut next = self.clone();
        next.apply(&known, &mut warnings)?;
        for (name, text) in others {
            warnings.extend(inert::judge(&name, &text, next.strict)?);
        }
        *self = next;
        Ok(warnings)
    }

    /// Whether the parameter was given, under this name or an alias.
    pub fn is_given(&self, name: &str) -> bool {
        Entry::find(name).is_some_and(|entry| self.given.contains_key(entry.name()))
    }

    /// Every parameter that has a value and an effect, in a form that [`Config::update`] reads.
    pub fn to_pairs(&self) -> Vec<(&'static str, String)> {
        let mut config = self.clone();
        Entry::all().filter_map(|entry| Some((entry.name(), entry.text(&mut config)?))).collect()
    }

    /// Those of [`Config::to_pairs`] that were given, or that differ from the defaults.
    pub fn changes(&self) -> Vec<(&'static str, String)> {
        let (mut pairs, defaults) = (self.to_pairs(), Self::default().to_pairs());
        pairs.retain(|pair| self.is_given(pair.0) || !defaults.contains(pair));
        pairs
    }

    /// Takes over what a model records of its training, as the starting point for more.
    pub fn follow(&mut self, model: &Model) {
        // A LightGBM model may have an objective that nothing here trains. The trainer says so.
        if let Ok(objective) = model.training_objective() {
            self.params.objective = objective;
            self.share_max_delta_step();
        }
        self.params.num_parallel_tree = model.parallel_trees() as u32;
        self.params.scale_pos_weight = model.notes().positive_weight.unwrap_or(self.params.scale_pos_weight);
    }

    /// Refuses a `num_target` that the labels contradict.
    pub fn check_targets(&self, data: &Dataset) -> Result<()> {
        let columns = data.targets().labels_per_row().max(1);
        match self.targets.filter(|&targets| targets != columns) {
            Some(targets) => {
                Err(Error::parameter("num_target", format!("is {targets}, but a row has {columns} labels")))
            }
            None => Ok(()),
        }
    }

    fn apply(&mut self, pairs: &[Given], warnings: &mut Vec<String>) -> Result<()> {
        let fresh = |name| pairs.iter().filter(move |pair| pair.name == name);
        let is_fresh = |name| fresh(name).next().is_some();
        let is_open = !self.is_given("objective") && self.params.objective == Objective::default();
        if is_open && fresh("num_class").any(|pair| whole(&pair.text) > Some(1)) {
            self.params.objective = Objective::Softmax { classes: 0 };
        }
        for entry in Entry::all() {
            let name = entry.name();
            if let Some(given) = self.merge(entry, fresh(name))? {
                let is_neutral = matches!((name, whole(&given.text)), ("num_class", Some(0 | 1)))
                    || matches!((name, whole(&given.text)), ("scale_pos_weight", Some(1)));
                if !self.set(entry, &given)? && !is_neutral {
                    let (spelling, objective) = (&given.spelling, self.params.objective.name());
                    warnings.push(format!("parameter `{spelling}` has no effect with `{objective}`"));
                }
                self.given.insert(name, given);
            } else if (is_fresh("objective") || is_fresh("eval_metric"))
                && SETTINGS.iter().any(|setting| setting.name() == name)
                && let Some(earlier) = self.given.get(name).cloned()
            {
                self.set(entry, &earlier)?;
            }
        }
        if fresh("max_leaves").any(|pair| dialect::is_leaf_wise(&pair.spelling)) {
            self.default_to_leaf_wise();
        }
        if is_fresh("objective") || is_fresh("max_delta_step") {
            self.share_max_delta_step();
        }
        Ok(())
    }

    /// Sets one parameter, and tells whether it has an effect.
    fn set(&mut self, entry: &Entry, given: &Given) -> Result<bool> {
        entry.set(self, &given.text).map_err(|problem| Error::parameter(&given.spelling, problem))
    }

    /// The one value of a parameter that may have been given several times.
    fn merge<'a>(&self, entry: &Entry, pairs: impl Iterator<Item = &'a Given>) -> Result<Option<Given>> {
        let value = |given: &Given| {
            let mut trial = self.clone();
            trial.set(entry, given).map(|_| entry.text(&mut trial))
        };
        let mut merged: Option<Given> = None;
        for pair in pairs {
            match &mut merged {
                Some(earlier) if pair.name == "eval_metric" => earlier.text += &format!(",{}", pair.text),
                Some(earlier) if earlier.spelling != pair.spelling && value(earlier)? != value(pair)? => {
                    let Given { spelling, text, .. } = earlier;
                    let problem = format!("is {}, but its alias `{spelling}` is {text}; give one", pair.text);
                    return Err(Error::parameter(&pair.spelling, problem));
                }
                _ => merged = Some(pair.clone()),
            }
        }
        Ok(merged)
    }

    fn default_to_leaf_wise(&mut self) {
        if !self.is_given("grow_policy") {
            self.params.grow_policy = GrowPolicy::LossGuide;
        }
        if !self.is_given("max_depth") {
            self.params.max_depth = 0;
        }
    }

    /// In XGBoost, one `max_delta_step` serves both the trees and the Poisson loss, whose default wins.
    fn share_max_delta_step(&mut self) {
        let (for_trees, for_loss) =
            (self.is_given("max_delta_step"), self.is_given("poisson_max_delta_step"));
        match &mut self.params.objective {
            Objective::Poisson { max_delta_step } if !for_trees => {
                self.params.max_delta_step = *max_delta_step
            }
            Objective::Poisson { max_delta_step } if !for_loss => {
                *max_delta_step = self.params.max_delta_step
            }
            _ if !for_trees => self.params.max_delta_step = 0.0,
            _ => {}
        }
    }
}

impl Params {
    /// Parameters from names and values, with warnings for the user. See [`Config::update`].
    ///
    /// ```
    /// # use clboost_core::train::Params;
    /// let (params, warnings) = Params::from_pairs([("learning_rate", "0.1"), ("num_leaves", "63")])?;
    /// assert_eq!((params.eta, params.max_leaves, params.max_depth), (0.1, 63, 0));
    /// assert!(warnings.is_empty());
    /// # Ok::<(), clboost_core::Error>(())
    /// ```
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<(Self, Vec<String>)> {
        Config::default().into_params(pairs)
    }

    /// Sets one parameter by name, and returns warnings for the user.
    pub fn set(&mut self, name: &str, value: impl ToString) -> Result<Vec<String>> {
        let warnings;
        (*self, warnings) = Config::from(self.clone()).into_params([(name, value.to_string())])?;
        Ok(warnings)
    }

    /// Refuses a field that is out of range.
    pub fn validate(&self) -> Result<()> {
        let mut config = Config::around(self.clone());
        let mut check =
            |entry: &Entry| entry.check(&mut config).map_err(|p| Error::parameter(entry.name(), p));
        Entry::all().try_for_each(&mut check)
    }
}

impl Config {
    fn into_params(
        mut self,
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<(Params, Vec<String>)> {
        let mut warnings = self.update(pairs)?;
        let dropped = ["device", "nthread", "num_target"].into_iter().filter(|name| self.is_given(name));
        warnings.extend(
            dropped.map(|name| format!("parameter `{name}` has no effect on `Params`; use `Config`")),
        );
        Ok((self.params, warnings))
    }
}
