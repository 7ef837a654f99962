//! The names and kinds of columns, and the names of categories, as LightGBM stores them.

use std::collections::HashSet;

use serde_json::Value;

use super::{Extras, Sections};
use crate::data::{Categories, Column, ColumnKind, Schema};
use crate::forest::{Model, Notes};
use crate::format::Parsed;

/// What LightGBM calls a column that has no name.
fn default_name(column: usize) -> String {
    format!("Column_{column}")
}

pub(super) fn read(sections: &Sections, count: usize) -> Parsed<(Schema, Notes)> {
    let words = |key| {
        let words: Vec<&str> = sections.header.get(key)?.split(' ').filter(|word| !word.is_empty()).collect();
        if words.len() != count {
            return Err(format!("`{key}` has {} entries for {count} columns", words.len()));
        }
        Ok(words)
    };
    let (names, ranges) = (words("feature_names")?, words("feature_infos")?);
    let names = match &sections.extras.names {
        Some(exact) if exact.len() == count => exact.clone(),
        _ if names.iter().enumerate().all(|(at, name)| *name == default_name(at)) => Vec::new(),
        _ => names.into_iter().map(String::from).collect(),
    };
    let mut columns = vec![Column::default(); count];
    columns.iter_mut().zip(names).for_each(|(column, name)| column.name = Some(name));

    // A categorical column that was of no use in training has the range `none`, like a numeric one.
    let declared = sections.parameters.lines().find_map(|line| line.strip_prefix("[categorical_feature: "));
    let declared = declared.unwrap_or_default().split([',', ']']).filter_map(|at| at.parse().ok());
    let listed = (0..count).filter(|&at| ranges[at] != "none" && !ranges[at].starts_with('['));
    for at in declared.filter(|&at| ranges.get(at) == Some(&"none")).chain(listed) {
        columns[at].kind = ColumnKind::Categorical(Categories::Unnamed);
    }

    let lists: Option<Vec<Vec<Value>>> = serde_json::from_str(sections.pandas.unwrap_or("null"))
        .map_err(|cause| format!("`pandas_categorical` is damaged: {cause}"))?;
    let lists = lists.unwrap_or_default();
    let owners = sections.extras.category_columns.clone().or_else(|| owners(&lists, &columns, &ranges));
    for (&at, list) in owners.iter().flatten().zip(&lists) {
        let column =
            columns.get_mut(at).ok_or_else(|| format!("there is no column {at} to have categories"))?;
        column.kind = ColumnKind::Categorical(categories(list));
    }
    let notes = Notes {
        ranges: ranges.into_iter().map(String::from).collect(),
        monotone_constraints: sections.header.find("monotone_constraints").unwrap_or_default().into(),
        pandas: sections.pandas.filter(|_| sections.extras.category_columns.is_none()).map(String::from),
        ..Notes::default()
    };
    Ok((Schema::new(columns).map_err(|error| error.to_string())?, notes))
}

/// The column of each list of categories, if the file leaves only one possibility.
///
/// The lists are those of a data frame's `category` columns, in order. Usually these are the categorical
/// columns. But an ordered one is trained on as numbers, and plain integers can be declared categorical.
fn owners(lists: &[Vec<Value>], columns: &[Column], ranges: &[&str]) -> Option<Vec<usize>> {
    let greatest_code = |range: &str| {
        let mut codes = range.trim_matches(['[', ']']).split(':').map(|code| code.parse::<i64>().ok());
        if range == "none" {
            Some(-1)
        } else {
            codes.try_fold(-1, |greatest, code| Some(code?.max(greatest)))
        }
    };
    let greatest: Vec<Option<i64>> = ranges.iter().map(|range| greatest_code(range)).collect();
    let fits = |list: &[Value], at: usize| greatest[at].is_some_and(|code| code < list.len() as i64);
    let only_way = |candidates: &[usize]| {
        let (mut rising, mut falling) = (candidates.iter().copied(), candidates.iter().copied());
        let first: Option<Vec<_>> = lists.iter().map(|list| rising.find(|&at| fits(list, at))).collect();
        let last: Option<Vec<_>> =
            lists.iter().rev().map(|list| falling.rfind(|&at| fits(list, at))).collect();
        first.filter(|first| last.is_some_and(|last| last.iter().rev().eq(first)))
    };
    let all: Vec<usize> = (0..columns.len()).collect();
    let categorical: Vec<usize> =
        all.iter().copied().filter(|&at| columns[at].kind != ColumnKind::Numeric).collect();
    only_way(&categorical).or_else(|| only_way(&all))
}

fn categories(list: &[Value]) -> Categories {
    let whole = |value: &Value| {
        value.as_i64().or(value.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i64))
    };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    match list.iter().map(whole).collect() {
        Some(integers) => Categories::Integers(integers),
        None => Categories::Text(list.iter().map(text).collect()),
    }
}

/// Names without white space, which would split them. Others go into `extras` as well.
pub(super) fn write_names(schema: &Schema, extras: &mut Extras) -> Vec<String> {
    let exact: Vec<String> = schema.columns().filter_map(|column| column.name.clone()).collect();
    let mut names: Vec<String> =
        exact.iter().map(|name| name.replace(|c: char| c == ' ' || c.is_control(), "_")).collect();
    let defaults: Vec<String> = (0..schema.columns().len()).map(default_name).collect();
    if names.iter().filter(|name| !name.is_empty()).collect::<HashSet<_>>().len() != defaults.len() {
        names.clone_from(&defaults);
    }
    extras.names = (!exact.is_empty() && (exact != names || exact == defaults)).then_some(exact);
    names
}

/// `feature_infos`: the values seen in training if they are known, and otherwise only each column's kind.
pub(super) fn write_ranges(model: &Model) -> Vec<&str> {
    let kind = |column: &Column| if column.kind == ColumnKind::Numeric { "none" } else { "-1" };
    match &model.notes().ranges[..] {
        [] => model.schema().columns().map(kind).collect(),
        known => known.iter().map(String::as_str).collect(),
    }
}

/// `pandas_categorical`.
pub(super) fn write_categories(model: &Model, extras: &mut Extras) -> String {
    if let Some(as_read) = &model.notes().pandas {
        return as_read.clone();
    }
    let list = |(at, categories): (usize, &Categories)| match categories {
        Categories::Text(names) => Some((at, Value::from(&names[..]))),
        Categories::Integers(values) => Some((at, Value::from(&values[..]))),
        Categories::Unnamed => None,
    };
    let (owners, lists): (Vec<usize>, Vec<Value>) = model.schema().categories().filter_map(list).unzip();
    if lists.is_empty() {
        return "null".into();
    }
    extras.category_columns = Some(owners);
    Value::from(lists).to_string()
}
