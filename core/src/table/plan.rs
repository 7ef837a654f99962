//! Which columns are read, and as what.

use std::sync::Arc;

use super::{Precision, Reading, Request, Source};
use crate::data::{Categories, Column, ColumnKind, Schema};
use crate::forest::Model;
use crate::{Error, Result};

/// The columns that are not ordinary features. Each is given by its name, or in a table with no names by
/// its position from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// What is to be predicted: one column, or several for several targets.
    pub labels: Vec<String>,
    /// The weight of each row.
    pub weight: Option<String>,
    /// The query that each row belongs to. The rows of a query must be consecutive.
    pub group: Option<String>,
    /// The margins to start from: one column for each output.
    pub base_margin: Vec<String>,
    /// The least and the greatest survival time.
    pub bounds: Option<[String; 2]>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns that hold categories although they hold numbers. A label among them names classes.
    pub categorical: Vec<String>,
}

impl Roles {
    /// One label, and every other column a feature.
    pub fn label(name: impl Into<String>) -> Self {
        Self { labels: vec![name.into()], ..Self::default() }
    }

    /// Each column that tells something about a row, with what it tells.
    fn sides(&self) -> impl Iterator<Item = (Side, &String)> {
        let bounds =
            self.bounds.iter().flat_map(|[lower, upper]| [(Side::Lower, lower), (Side::Upper, upper)]);
        (self.labels.iter().map(|name| (Side::Label, name)))
            .chain(self.weight.iter().map(|name| (Side::Weight, name)))
            .chain(self.group.iter().map(|name| (Side::Group, name)))
            .chain(self.base_margin.iter().map(|name| (Side::BaseMargin, name)))
            .chain(bounds)
    }
}

/// What a column that is not a feature tells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Label,
    Weight,
    Group,
    BaseMargin,
    Lower,
    Upper,
}

/// What the rows must be like, when they are for a model or go with a training set.
pub(super) struct Expected<'a> {
    pub schema: &'a Schema,
    pub classes: Option<Vec<String>>,
    pub precision: Precision,
    /// Whether the rows keep their own categories, and take only the kinds of the columns.
    pub keeps_categories: bool,
}

impl<'a> Expected<'a> {
    pub fn by(model: &'a Model) -> Self {
        Self {
            schema: model.schema(),
            classes: model.class_names(),
            precision: Precision::of(model),
            keeps_categories: false,
        }
    }
}

/// The columns to read: first the features, then one for each of `sides`.
pub(super) struct Plan {
    pub requests: Arc<[Request]>,
    pub sides: Vec<Side>,
    pub precision: Precision,
}

impl Plan {
    /// Takes every column without a role for a feature, of the kind that it is found to hold.
    pub fn free(source: &dyn Source, roles: &Roles, precision: Precision) -> Result<Self> {
        let columns = Columns::of(source, roles)?;
        if columns.features.is_empty() && source.sparse_roles().is_none() {
            return Err(Error::Data("no column is left to be a feature".into()));
        }
        let forced = positions(source.header(), roles.categorical.iter())?;
        let open: Vec<_> = columns.features.iter().copied().chain(columns.of_side(Side::Label)).collect();
        let mut readings = vec![Reading::Numbers(precision); source.header().columns().len()];
        for (&column, text) in open.iter().zip(source.holds_text(&open)?) {
            if forced.contains(&column) {
                readings[column] = Reading::Categories(None);
            } else if text == Some(true) {
                readings[column] = Reading::Words;
            }
        }
        let features =
            columns.features.iter().map(|&column| Request { column, reading: readings[column].clone() });
        Ok(columns.plan(features.collect(), |column| readings[column].clone(), precision))
    }

    /// Finds the expected columns, and reads each as it is expected, whatever it seems to hold.
    pub fn expecting(source: &dyn Source, roles: &Roles, expected: &Expected<'_>) -> Result<Self> {
        let (columns, header) = (Columns::of(source, roles)?, source.header());
        let found = if source.sparse_roles().is_some() {
            Vec::new()
        } else if header.names().is_some() && expected.schema.names().is_some() {
            expected.schema.positions_in(header)?
        } else {
            expected.schema.positions_in(&Schema::numeric(columns.features.len()))?;
            columns.features.clone()
        };
        let known = |names: Categories| Reading::Categories(Some(Arc::new(names)));
        let features = found.into_iter().zip(expected.schema.columns()).map(|(column, wanted)| {
            let reading = match &wanted.kind {
                ColumnKind::Numeric => Reading::Numbers(expected.precision),
                ColumnKind::Categorical(Categories::Unnamed) => Reading::Codes,
                ColumnKind::Categorical(names) => known(names.clone()),
            };
            Request { column, reading }
        });
        let classes = expected.classes.clone().map(Categories::Text);
        let label = classes.map_or(Reading::Numbers(Precision::Single), known);
        Ok(columns.plan(features.collect(), |_| label.clone(), expected.precision))
    }

    /// The number of requests that are features.
    pub fn features(&self) -> usize {
        self.requests.len() - self.sides.len()
    }
}

/// The header's columns, by role.
struct Columns {
    features: Vec<usize>,
    sides: Vec<(Side, usize)>,
}

impl Columns {
    fn of(source: &dyn Source, roles: &Roles) -> Result<Self> {
        let header = source.header();
        let (sides, names): (Vec<_>, Vec<_>) = roles.sides().unzip();
        let taken = positions(header, names.into_iter().chain(&roles.ignore))?;
        let mut is_feature = vec![source.sparse_roles().is_none(); header.columns().len()];
        taken.iter().for_each(|&column| is_feature[column] = false);
        let features = (0..is_feature.len()).filter(|&column| is_feature[column]).collect();
        Ok(Self { features, sides: sides.into_iter().zip(taken).collect() })
    }

    fn of_side(&self, wanted: Side) -> impl Iterator<Item = usize> {
        self.sides.iter().filter(move |(side, _)| *side == wanted).map(|&(_, column)| column)
    }

    fn plan(
        &self,
        mut requests: Vec<Request>,
        label: impl Fn(usize) -> Reading,
        precision: Precision,
    ) -> Plan {
        requests.extend(self.sides.iter().map(|&(side, column)| {
            let reading = match side {
                Side::Label => label(column),
                Side::Group => Reading::Categories(None),
                _ => Reading::Numbers(Precision::Single),
            };
            Request { column, reading }
        }));
        Plan {
            requests: requests.into(),
            sides: self.sides.iter().map(|&(side, _)| side).collect(),
            precision,
        }
    }
}

fn positions<'a>(header: &Schema, names: impl Iterator<Item = &'a String>) -> Result<Vec<usize>> {
    let position = |name: &String| {
        if header.names().is_some() {
            let wanted = Schema::new(vec![Column { name: Some(name.clone()), kind: ColumnKind::Numeric }])?;
            return Ok(wanted.positions_in(header)?[0]);
        }
        let count = header.columns().len();
        name.parse().ok().filter(|&column| column < count).ok_or_else(|| {
            Error::Data(format!("the {count} columns have no names; give a position from 0, not {name:?}"))
        })
    };
    names.map(position).collect()
}
