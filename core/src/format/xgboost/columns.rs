//! The names and types of columns, and the names of categories, as XGBoost stores them.

use crate::data::{Categories, Column, ColumnKind, Schema};
use crate::forest::{Model, Notes};
use crate::format::Parsed;
use crate::format::document::Value;

/// XGBoost's numbers for the integer types of categories.
mod integer_type {
    pub const I8: i64 = 9;
    pub const U8: i64 = 10;
    pub const I16: i64 = 11;
    pub const U16: i64 = 12;
    pub const I32: i64 = 13;
    pub const U32: i64 = 14;
    pub const I64: i64 = 15;
    pub const U64: i64 = 16;
}

pub(super) fn read(learner: &Value, forest: &Value, count: usize) -> Parsed<(Schema, Notes)> {
    let names = strings(learner, "feature_names", count)?;
    let mut notes = Notes { feature_types: strings(learner, "feature_types", count)?, ..Notes::default() };
    let encodings = one_for_each(forest.find("cats").unwrap_or(&Value::Null), "enc", count)?;

    // Only a list with an entry for each column bears out their number.
    if names.is_empty() && notes.feature_types.is_empty() && encodings.is_empty() {
        return Ok((Schema::numeric(count), notes));
    }
    let mut columns = vec![Column::default(); count];
    columns.iter_mut().zip(names).for_each(|(column, name)| column.name = Some(name));
    for (column, _) in columns.iter_mut().zip(&notes.feature_types).filter(|(_, kind)| *kind == "c") {
        column.kind = ColumnKind::Categorical(Categories::Unnamed);
    }
    for (at, encoding) in encodings.iter().enumerate() {
        let categories = match encoding.find("type") {
            Some(&Value::Integer(kind)) => {
                notes.category_types.insert(at, kind);
                read_integers(encoding, kind)
            }
            _ => read_text(encoding),
        };
        if let Some(names) =
            categories.map_err(|problem| format!("the categories of column {at}: {problem}"))?
        {
            columns[at].kind = ColumnKind::Categorical(names);
        }
    }
    Ok((Schema::new(columns).map_err(|error| error.to_string())?, notes))
}

/// A list that is empty, or has an item for each column.
fn one_for_each<'a>(parent: &'a Value<'a>, key: &str, columns: usize) -> Parsed<&'a [Value<'a>]> {
    let items = parent.list(key)?;
    if !items.is_empty() && items.len() != columns {
        return Err(format!("`{key}` has {} entries for {columns} columns", items.len()));
    }
    Ok(items)
}

fn strings(parent: &Value, key: &str, columns: usize) -> Parsed<Vec<String>> {
    let string =
        |item: &Value| item.as_text().map(String::from).ok_or_else(|| format!("`{key}` must hold strings"));
    one_for_each(parent, key, columns)?.iter().map(string).collect()
}

fn read_integers(encoding: &Value, kind: i64) -> Parsed<Option<Categories>> {
    let range = match kind {
        integer_type::I8 => i8::MIN.into()..=i8::MAX.into(),
        integer_type::U8 => 0..=u8::MAX.into(),
        integer_type::I16 => i16::MIN.into()..=i16::MAX.into(),
        integer_type::U16 => 0..=u16::MAX.into(),
        integer_type::I32 => i32::MIN.into()..=i32::MAX.into(),
        integer_type::U32 => 0..=u32::MAX.into(),
        integer_type::I64 | integer_type::U64 => i64::MIN..=i64::MAX,
        _ => return Err(format!("their type, {kind}, is neither string nor integer")),
    };
    // Wide unsigned integers are stored as the signed ones with the same bits.
    let mask = if *range.start() == 0 { *range.end() } else { -1 };
    let values: Vec<i64> = encoding.numbers::<i64>("values")?.into_iter().map(|value| value & mask).collect();
    if let Some(value) = values.iter().find(|value| !range.contains(value)) {
        return Err(format!("{value} does not fit their type"));
    }
    Ok((!values.is_empty()).then_some(Categories::Integers(values)))
}

fn read_text(encoding: &Value) -> Parsed<Option<Categories>> {
    let bytes: Vec<u8> = encoding.numbers::<i64>("values")?.into_iter().map(|byte| byte as u8).collect();
    let offsets: Vec<i64> = encoding.numbers("offsets")?;
    let name = |ends: &[i64]| {
        let name = bytes.get(usize::try_from(ends[0]).ok()?..usize::try_from(ends[1]).ok()?)?;
        str::from_utf8(name).ok().map(String::from)
    };
    let names: Vec<String> = offsets
        .windows(2)
        .map(name)
        .collect::<Option<_>>()
        .ok_or("`offsets` does not mark out UTF-8 names")?;
    Ok((!names.is_empty()).then_some(Categories::Text(names)))
}

/// The `cats` object. XGBoost matches a data frame's categories to the model's through it.
pub(super) fn write_categories(model: &Model) -> Value<'static> {
    let (mut encodings, mut segments, mut sorted) = (Vec::new(), Vec::new(), Vec::new());
    if model.schema().categories().any(|(_, names)| *names != Categories::Unnamed) {
        segments.push(0);
        for (at, column) in model.schema().columns().enumerate() {
            encodings.push(match &column.kind {
                ColumnKind::Categorical(Categories::Integers(values)) => {
                    sorted.extend(order(values.len(), |a, b| values[a].cmp(&values[b])));
                    write_integers(values, model.notes().category_types.get(&at).copied())
                }
                ColumnKind::Categorical(Categories::Text(names)) => {
                    sorted.extend(order(names.len(), |a, b| signed(&names[a]).cmp(signed(&names[b]))));
                    write_text(names)
                }
                _ => write_text(&[]),
            });
            segments.push(sorted.len() as i32);
        }
    }
    Value::object([
        ("enc", Value::List(encodings)),
        ("feature_segments", Value::packed(segments)),
        ("sorted_idx", Value::packed(sorted)),
    ])
}

/// XGBoost compares, and stores, the bytes of a name as signed numbers.
fn signed(name: &str) -> impl Iterator<Item = i8> {
    name.bytes().map(u8::cast_signed)
}

fn order(count: usize, compare: impl Fn(usize, usize) -> std::cmp::Ordering) -> Vec<i32> {
    let mut order: Vec<i32> = (0..count as i32).collect();
    order.sort_by(|&a, &b| compare(a as usize, b as usize));
    order
}

/// XGBoost refuses a data frame whose categories have another integer type than the model's.
fn write_integers(values: &[i64], kind: Option<i64>) -> Value<'static> {
    let kind = kind.unwrap_or(integer_type::I64);
    let values = values.iter().copied();
    let packed = match kind {
        integer_type::I8 => Value::packed(values.map(|value| value as i8)),
        integer_type::U8 => Value::packed(values.map(|value| value as u8)),
        integer_type::I16 | integer_type::U16 => Value::packed(values.map(|value| value as i16)),
        integer_type::I32 | integer_type::U32 => Value::packed(values.map(|value| value as i32)),
        _ => Value::packed(values),
    };
    Value::object([("type", Value::Integer(kind)), ("values", packed)])
}

fn write_text(names: &[String]) -> Value<'static> {
    let ends = names.iter().scan(0, |end, name| {
        *end += name.len() as i32;
        Some(*end)
    });
    let offsets = (!names.is_empty()).then_some(0).into_iter().chain(ends);
    let bytes = names.iter().flat_map(|name| signed(name));
    Value::object([("offsets", Value::packed(offsets)), ("values", Value::packed(bytes))])
}
