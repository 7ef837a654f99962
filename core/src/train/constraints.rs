//! The columns of constraints.

use std::collections::HashMap;

use super::{FeatureRef, Params};
use crate::data::Schema;
use crate::{Error, Result};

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
    let names = schema.columns().iter().filter_map(|column| column.name.as_deref());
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
