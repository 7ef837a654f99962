//! Monotone and interaction constraints: their text forms, and their columns in a schema.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Params;
use super::value::{Problem, Value, expected, items, whole};
use crate::data::Schema;
use crate::{Error, Result};

/// A column, as a constraint names it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum FeatureRef {
    /// By position.
    Index(usize),
    /// By name.
    Name(String),
}

impl Params {
    /// Each column's monotone constraint: -1, 0 or 1.
    pub fn monotone_signs(&self, schema: &Schema) -> Result<Vec<i8>> {
        let position = positions("monotone_constraints", schema);
        let mut signs = vec![0; schema.columns().len()];
        for (feature, sign) in &self.monotone_constraints {
            signs[position(feature)?] = *sign;
        }
        Ok(signs)
    }

    /// The interaction constraints, as sets of column positions.
    pub fn interaction_sets(&self, schema: &Schema) -> Result<Vec<Vec<usize>>> {
        let position = positions("interaction_constraints", schema);
        self.interaction_constraints.iter().map(|set| set.iter().map(&position).collect()).collect()
    }
}

fn positions(parameter: &'static str, schema: &Schema) -> impl Fn(&FeatureRef) -> Result<usize> {
    let columns = schema.columns().len();
    let names = schema.columns().filter_map(|column| column.name.as_deref());
    let by_name: HashMap<&str, usize> = names.zip(0..).collect();
    move |feature| {
        let found = match feature {
            FeatureRef::Index(index) if *index < columns => Ok(*index),
            FeatureRef::Index(index) => Err(format!("names column {index}, but the data has only {columns}")),
            FeatureRef::Name(name) => (by_name.get(name.as_str()).copied())
                .ok_or_else(|| format!("the data has no column named {name:?}")),
        };
        found.map_err(|problem| Error::parameter(parameter, problem))
    }
}

impl Value for Vec<(FeatureRef, i8)> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        let by_name = || {
            let signs: std::collections::BTreeMap<String, i8> = serde_json::from_str(text).ok()?;
            Some(signs.into_iter().map(|(name, sign)| (FeatureRef::Name(name), sign)).collect())
        };
        let by_position = || {
            let signs = items(text).map(|sign| whole(sign)?.try_into().ok());
            signs.enumerate().map(|(index, sign)| Some((FeatureRef::Index(index), sign?))).collect()
        };
        let as_pairs = serde_json::from_str(text).ok();
        *self = as_pairs.or_else(by_name).or_else(by_position).ok_or_else(|| expected(self, text))?;
        Ok(())
    }

    fn text(&self) -> Option<String> {
        if self.iter().enumerate().all(|(index, (feature, _))| *feature == FeatureRef::Index(index)) {
            let signs: Vec<String> = self.iter().map(|(_, sign)| sign.to_string()).collect();
            return Some(format!("({})", signs.join(",")));
        }
        serde_json::to_string(self).ok()
    }

    fn numbers(&self) -> Vec<f64> {
        self.iter().map(|&(_, sign)| sign.into()).collect()
    }

    fn kind(&self) -> String {
        r#"signs, as in `(1,0,-1)` or `{"age": 1}`"#.into()
    }
}

impl Value for Vec<Vec<FeatureRef>> {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        let json = if text.is_empty() { "[]" } else { text };
        *self = serde_json::from_str(json).map_err(|_| expected(self, text))?;
        Ok(())
    }

    fn text(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    fn kind(&self) -> String {
        r#"lists of columns, as in `[[0, 1], ["age", "sex"]]`"#.into()
    }
}
