//! What a model's file said that changes no answer here, kept so that its maker finds it again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Model;
use crate::data::{Categories, ColumnKind};
use crate::{Error, Result};

/// XGBoost's names for the types of columns: indicator, quantity, integer, float and category.
const FEATURE_TYPES: [&str; 5] = ["i", "q", "int", "float", "c"];

/// Empty in a model that was trained here.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    /// XGBoost's type of each column.
    pub feature_types: Vec<String>,
    /// XGBoost's number for the type of each column of integer categories.
    pub category_types: BTreeMap<usize, i64>,
    /// XGBoost's `scale_pos_weight`.
    pub positive_weight: Option<f32>,
    /// LightGBM's `feature_infos`.
    pub ranges: Vec<String>,
    /// LightGBM's line of that name.
    pub monotone_constraints: String,
    /// LightGBM's section of that name.
    pub parameters: String,
    /// LightGBM's `pandas_categorical`.
    pub pandas: Option<String>,
    /// LightGBM's hessian sums and shrinkage, for each tree that came from the file.
    pub tree_lines: Vec<Arc<str>>,
}

/// Notes do not make two models differ.
impl PartialEq for Notes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Notes {
    /// Drops what describes the columns, once they are said to hold something else.
    pub(super) fn forget_columns(&mut self) {
        self.category_types.clear();
        self.ranges.clear();
        self.pandas = None;
    }
}

impl Model {
    /// XGBoost's type of each column, such as `float` or `c`. Empty if all are numbers of no stated type.
    pub fn feature_types(&self) -> Vec<&str> {
        let (schema, stated) = (self.schema(), &self.notes().feature_types);
        if stated.is_empty() && schema.categories().next().is_none() {
            return Vec::new();
        }
        let name = |at: usize| match (&schema.column(at).kind, stated.get(at).map(String::as_str)) {
            (ColumnKind::Categorical(_), _) => "c",
            (ColumnKind::Numeric, None | Some("c")) => "float",
            (ColumnKind::Numeric, Some(stated)) => stated,
        };
        (0..schema.columns().len()).map(name).collect()
    }

    /// States XGBoost's type of each numeric column, or of none. Only dumps and saved files show it.
    pub fn set_feature_types(&mut self, types: Vec<String>) -> Result<()> {
        let columns = self.schema().columns().len();
        let known = types.iter().all(|name| FEATURE_TYPES.contains(&name.as_str()));
        if !known || ![0, columns].contains(&types.len()) {
            let wanted = format!("needs one of {FEATURE_TYPES:?} for each of the {columns} columns");
            return Err(Error::parameter("feature_types", wanted));
        }
        self.notes_mut().feature_types = types;
        Ok(())
    }

    /// Makes a column categorical if a split treats it so. Old files say so nowhere else.
    pub(crate) fn mark_categorical_columns(&mut self) -> Result<()> {
        let trees =
            self.members().iter().map(|member| &member.tree).filter(|tree| !tree.category_words.is_empty());
        let tested = trees.flat_map(|tree| tree.splits()).filter(|(_, split)| split.test.set().is_some());
        let numeric = |&at: &usize| self.schema().column(at).kind == ColumnKind::Numeric;
        let unmarked: Vec<usize> = tested.map(|(_, split)| split.feature as usize).filter(numeric).collect();
        if unmarked.is_empty() {
            return Ok(());
        }
        self.set_schema(
            self.schema().with_categories(unmarked.into_iter().map(|at| (at, Categories::Unnamed))),
        )
    }
}
