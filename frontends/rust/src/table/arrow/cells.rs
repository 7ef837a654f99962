//! One Arrow array as numbers or as categories.

use std::hash::Hash;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use clboost_core::data::Categories;
use clboost_core::table::{Cells, Coded, Numbers, Reading, Slots, UNIX_EPOCH_DAY};
use rustc_hash::FxHashMap;

/// What is wrong with a column, to follow its name.
type Problem = String;

/// Whether a column of this type holds categories; `None` if it can hold nothing.
pub(in crate::table) fn holds_text(kind: &DataType) -> Option<bool> {
    use DataType::*;
    let bytes = matches!(kind, Binary | LargeBinary | BinaryView | Dictionary(..));
    (*kind != Null).then_some(bytes || kind.is_string())
}

/// The array as it is wanted.
pub(in crate::table) fn cells(array: &ArrayRef, reading: &Reading) -> Result<Cells, Problem> {
    Ok(match reading {
        Reading::Numbers(_) | Reading::Codes => Cells::Numbers(numbers(array)?),
        Reading::Words | Reading::Categories(_) => Cells::Coded(coded(array)?),
    })
}

/// An array, and the function that writes its values without regard to nulls.
struct Lazy<F>(ArrayRef, F);

impl<F: Fn(&ArrayRef, &mut Slots<'_>) + Send + Sync> Numbers for Lazy<F> {
    fn write(&self, mut out: Slots<'_>) {
        (self.1)(&self.0, &mut out);
        if let Some(nulls) = self.0.nulls().filter(|nulls| nulls.null_count() > 0) {
            (!nulls.inner()).set_indices().for_each(|row| out.clear(row));
        }
    }

    fn bytes(&self) -> usize {
        self.0.get_buffer_memory_size()
    }
}

fn lazy<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    value: impl Fn(T::Native) -> f64 + Send + Sync + 'static,
) -> Box<dyn Numbers> {
    Box::new(Lazy(array.clone(), move |array: &ArrayRef, out: &mut Slots<'_>| {
        out.fill(array.as_primitive::<T>().values().iter().map(|&native| value(native)));
    }))
}

/// Counts of a unit of time as days after day `origin`.
fn days<T: ArrowPrimitiveType<Native: Into<i64>>>(
    array: &ArrayRef,
    unit: TimeUnit,
    origin: f64,
) -> Box<dyn Numbers> {
    let per_day = match unit {
        TimeUnit::Second => 86_400.0,
        TimeUnit::Millisecond => 86_400e3,
        TimeUnit::Microsecond => 86_400e6,
        TimeUnit::Nanosecond => 86_400e9,
    };
    lazy::<T>(array, move |count| count.into() as f64 / per_day + origin)
}

/// Decimals through their digits, which rounds as a text file's would be rounded.
fn decimals<T: DecimalType<Native: std::fmt::Display>>(array: &ArrayRef, scale: i8) -> Box<dyn Numbers> {
    lazy::<T>(array, move |digits| format!("{digits}e{}", -i16::from(scale)).parse().unwrap_or(f64::NAN))
}

fn numbers(array: &ArrayRef) -> Result<Box<dyn Numbers>, Problem> {
    use {DataType::*, TimeUnit::*};
    const EPOCH: f64 = UNIX_EPOCH_DAY;
    Ok(match *array.data_type() {
        _ if array.logical_null_count() == array.len() => Box::new(vec![f32::NAN; array.len()]),
        Boolean => Box::new(Lazy(array.clone(), |array: &ArrayRef, out: &mut Slots<'_>| {
            out.fill(array.as_boolean().values().iter().map(f64::from));
        })),
        Int8 => lazy::<Int8Type>(array, f64::from),
        Int16 => lazy::<Int16Type>(array, f64::from),
        Int32 => lazy::<Int32Type>(array, f64::from),
        Int64 => lazy::<Int64Type>(array, |value| value as f64),
        UInt8 => lazy::<UInt8Type>(array, f64::from),
        UInt16 => lazy::<UInt16Type>(array, f64::from),
        UInt32 => lazy::<UInt32Type>(array, f64::from),
        UInt64 => lazy::<UInt64Type>(array, |value| value as f64),
        Float16 => lazy::<Float16Type>(array, f64::from),
        Float32 => lazy::<Float32Type>(array, f64::from),
        Float64 => lazy::<Float64Type>(array, f64::from),
        Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        Decimal256(_, scale) => decimals::<Decimal256Type>(array, scale),
        Date32 => lazy::<Date32Type>(array, |day| f64::from(day) + EPOCH),
        Date64 => days::<Date64Type>(array, Millisecond, EPOCH),
        Timestamp(Second, _) => days::<TimestampSecondType>(array, Second, EPOCH),
        Timestamp(Millisecond, _) => days::<TimestampMillisecondType>(array, Millisecond, EPOCH),
        Timestamp(Microsecond, _) => days::<TimestampMicrosecondType>(array, Microsecond, EPOCH),
        Timestamp(Nanosecond, _) => days::<TimestampNanosecondType>(array, Nanosecond, EPOCH),
        Time32(Second) => days::<Time32SecondType>(array, Second, 0.0),
        Time32(Millisecond) => days::<Time32MillisecondType>(array, Millisecond, 0.0),
        Time64(Microsecond) => days::<Time64MicrosecondType>(array, Microsecond, 0.0),
        Time64(Nanosecond) => days::<Time64NanosecondType>(array, Nanosecond, 0.0),
        Duration(Second) => days::<DurationSecondType>(array, Second, 0.0),
        Duration(Millisecond) => days::<DurationMillisecondType>(array, Millisecond, 0.0),
        Duration(Microsecond) => days::<DurationMicrosecondType>(array, Microsecond, 0.0),
        Duration(Nanosecond) => days::<DurationNanosecondType>(array, Nanosecond, 0.0),
        Dictionary(..) => {
            let values = doubles(array.as_any_dictionary().values())?;
            Box::new(look_up(array, &values, f64::NAN))
        }
        ref kind if holds_text(kind) == Some(true) => {
            let example = coded(array)?.names.names().and_then(|names| names.into_iter().next());
            return Err(format!(
                "holds text such as {:?}, but numbers are expected",
                example.unwrap_or_default()
            ));
        }
        ref kind => {
            return Err(format!("has the type {kind}, which is neither numbers nor text; leave it out"));
        }
    })
}

fn doubles(array: &ArrayRef) -> Result<Vec<f64>, Problem> {
    let mut values = vec![0.0; array.len()];
    numbers(array)?.write(Slots::Double(&mut values));
    Ok(values)
}

/// For each row of a dictionary array, the entry of `entries` that its key points to.
fn look_up<T: Copy>(array: &ArrayRef, entries: &[T], null: T) -> Vec<T> {
    let keys = array.as_any_dictionary().keys();
    // The key of a null may be anything.
    let entry = |key: i128| entries.get(key as usize).copied().unwrap_or(null);
    let mut rows: Vec<T> = downcast_integer_array!(
        keys => keys.values().iter().map(|&key| entry(key.into())).collect(),
        _ => vec![null; keys.len()]
    );
    if let Some(nulls) = keys.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| rows[row] = null);
    }
    rows
}

fn coded(array: &ArrayRef) -> Result<Coded, Problem> {
    use DataType::*;
    match array.data_type() {
        Utf8 => text(array.as_string::<i32>().iter()),
        LargeUtf8 => text(array.as_string::<i64>().iter()),
        Utf8View => text(array.as_string_view().iter()),
        Binary => text(array.as_binary::<i32>().iter()),
        LargeBinary => text(array.as_binary::<i64>().iter()),
        BinaryView => text(array.as_binary_view().iter()),
        Boolean => text(array.as_boolean().iter().map(|flag| Some(if flag? { "true" } else { "false" }))),
        Dictionary(..) => {
            let Coded { names, keys } = coded(array.as_any_dictionary().values())?;
            Ok(Coded { names, keys: look_up(array, &keys, Coded::ABSENT) })
        }
        _ => downcast_integer_array!(
            array => integers(array.iter().map(|value| value.map(i128::from))),
            _ => {
                let values = doubles(array)?;
                match values.iter().find(|value| !value.is_nan() && value.fract() != 0.0) {
                    Some(value) => Err(format!("holds {value}, but a category must be text or a whole number")),
                    None => integers(values.iter().map(|&value| (!value.is_nan()).then_some(value as i128))),
                }
            }
        ),
    }
}

fn text<'a, S>(values: impl Iterator<Item = Option<&'a S>>) -> Result<Coded, Problem>
where
    S: AsRef<[u8]> + ?Sized + 'a,
{
    let (names, keys) = distinct(values.map(|value| value.map(S::as_ref)));
    let names: Result<_, _> = names.into_iter().map(|name| String::from_utf8(name.to_vec())).collect();
    Ok(Coded { names: Categories::Text(names.map_err(|_| "holds bytes that are not UTF-8 text")?), keys })
}

fn integers(values: impl Iterator<Item = Option<i128>>) -> Result<Coded, Problem> {
    let (values, keys) = distinct(values);
    let names = match values.iter().map(|&value| i64::try_from(value)).collect() {
        Ok(values) => Categories::Integers(values),
        Err(_) => Categories::Text(values.iter().map(i128::to_string).collect()),
    };
    Ok(Coded { names, keys })
}

/// The distinct values in the order of their arrival, and each row's position among them.
fn distinct<T: Copy + Eq + Hash>(values: impl Iterator<Item = Option<T>>) -> (Vec<T>, Vec<u32>) {
    let (mut seen, mut positions) = (Vec::new(), FxHashMap::<T, u32>::default());
    let mut key = |value: T| {
        *positions.entry(value).or_insert_with(|| {
            seen.push(value);
            seen.len() as u32 - 1
        })
    };
    let keys = values.map(|value| value.map_or(Coded::ABSENT, &mut key)).collect();
    (seen, keys)
}
