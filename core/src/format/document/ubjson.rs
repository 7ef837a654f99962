//! Universal Binary JSON. XGBoost reads only lengths of 64 bits, so no others are written.

use std::borrow::Cow;

use super::{Cursor, Number, Packed, Value};
use crate::format::Parsed;

pub(in crate::format) fn parse(bytes: &[u8]) -> Parsed<Value<'_>> {
    let mut cursor = Cursor::new(bytes);
    let document = value(&mut cursor, 0)?;
    cursor.finish(document)
}

fn value<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Parsed<Value<'a>> {
    cursor.admit(depth)?;
    if matches!(cursor.rest, [b'd' | b'D', ..]) {
        number(cursor).map(Value::Float)
    } else if cursor.skip(b'{') {
        items(cursor, b'}', |cursor| Ok((string(cursor)?, value(cursor, depth + 1)?))).map(Value::Object)
    } else if cursor.skip(b'[') {
        if cursor.skip(b'$') {
            packed(cursor).map(Value::Packed)
        } else {
            items(cursor, b']', |cursor| value(cursor, depth + 1)).map(Value::List)
        }
    } else if cursor.skip(b'S') {
        string(cursor).map(Value::Text)
    } else if cursor.skip(b'Z') {
        Ok(Value::Null)
    } else if cursor.skip(b'T') {
        Ok(Value::Integer(1))
    } else if cursor.skip(b'F') {
        Ok(Value::Integer(0))
    } else {
        number(cursor).map(Value::Integer)
    }
}

/// The marker of a number's type, and the size that it stands for.
fn marker(cursor: &mut Cursor) -> Parsed<(u8, usize)> {
    let size = cursor.rest.first().copied().and_then(Packed::size_of);
    let size = size.ok_or_else(|| cursor.expected("the type of a value"))?;
    Ok((cursor.take(1)?[0], size))
}

fn number<T: Number>(cursor: &mut Cursor) -> Parsed<T> {
    let (marker, size) = marker(cursor)?;
    let one = Packed { marker, bytes: cursor.take(size)?.into() };
    one.numbers().and_then(|mut one| one.pop()).ok_or_else(|| cursor.expected("an integer before this"))
}

fn length(cursor: &mut Cursor) -> Parsed<usize> {
    usize::try_from(number::<i64>(cursor)?).map_err(|_| cursor.expected("a length of 0 or more before this"))
}

fn string<'a>(cursor: &mut Cursor<'a>) -> Parsed<Cow<'a, str>> {
    let length = length(cursor)?;
    let bytes = cursor.take(length)?;
    cursor.utf8(bytes).map(Cow::Borrowed)
}

fn packed<'a>(cursor: &mut Cursor<'a>) -> Parsed<Packed<'a>> {
    let (marker, size) = marker(cursor)?;
    if !cursor.skip(b'#') {
        return Err(cursor.expected("a count"));
    }
    let count = length(cursor)?;
    Ok(Packed { marker, bytes: cursor.take(count.saturating_mul(size))?.into() })
}

/// The items of a container, which has either a count or a closing mark.
fn items<'a, T>(
    cursor: &mut Cursor<'a>,
    close: u8,
    item: impl Fn(&mut Cursor<'a>) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let count = if cursor.skip(b'#') { Some(length(cursor)?) } else { None };
    let mut items = Vec::new();
    while count.map_or_else(|| !cursor.skip(close), |count| items.len() < count) {
        items.push(item(cursor)?);
    }
    Ok(items)
}

pub(in crate::format) fn encode(document: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    put(&mut bytes, document);
    bytes
}

fn put(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => out.push(b'Z'),
        Value::Integer(integer) => put_integer(out, *integer),
        Value::Float(float) => {
            out.push(b'd');
            out.extend(float.to_be_bytes());
        }
        Value::Text(text) => {
            out.push(b'S');
            put_text(out, text);
        }
        Value::List(items) => {
            out.extend(b"[#");
            put_integer(out, items.len() as i64);
            items.iter().for_each(|item| put(out, item));
        }
        Value::Object(fields) => {
            out.push(b'{');
            for (key, value) in fields {
                put_text(out, key);
                put(out, value);
            }
            out.push(b'}');
        }
        Value::Packed(packed) => {
            out.extend([b'[', b'$', packed.marker, b'#']);
            put_integer(out, packed.count() as i64);
            out.extend_from_slice(&packed.bytes);
        }
        Value::Unparsed(_) => unreachable!("a parsed document is never encoded"),
    }
}

fn put_integer(out: &mut Vec<u8>, integer: i64) {
    out.push(b'L');
    out.extend(integer.to_be_bytes());
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    put_integer(out, text.len() as i64);
    out.extend_from_slice(text.as_bytes());
}
