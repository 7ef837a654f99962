//! JSON in XGBoost's dialect, which has bare `NaN` and `Infinity` and does not decode `\u` escapes.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Cursor, Number, Value};
use crate::format::Parsed;

pub(in crate::format) fn parse(bytes: &[u8]) -> Parsed<Value<'_>> {
    let mut cursor = Cursor::new(bytes);
    let document = value(&mut cursor, 0)?;
    cursor.finish(document)
}

/// Numbers with commas between them.
pub(in crate::format) fn numbers<T: Number>(mut text: &[u8]) -> Option<Vec<T>> {
    let mut numbers = Vec::with_capacity(memchr::memchr_iter(b',', text).count() + 1);
    loop {
        text = text.trim_ascii_start();
        let (number, length) = T::from_json(text)?;
        numbers.push(number);
        match text[length..].trim_ascii_start() {
            [b',', rest @ ..] => text = rest,
            [] => return Some(numbers),
            _ => return None,
        }
    }
}

/// Steps over white space, and then over this sign if it comes next.
fn sign(cursor: &mut Cursor, sign: u8) -> bool {
    cursor.rest = cursor.rest.trim_ascii_start();
    cursor.skip(sign)
}

fn value<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Parsed<Value<'a>> {
    cursor.admit(depth)?;
    if sign(cursor, b'{') {
        let field = |cursor: &mut Cursor<'a>| {
            let key = if sign(cursor, b'"') { string(cursor)? } else { Err(cursor.expected("a key"))? };
            if !sign(cursor, b':') {
                return Err(cursor.expected("a colon"));
            }
            Ok((key, value(cursor, depth + 1)?))
        };
        items(cursor, b'}', field).map(Value::Object)
    } else if sign(cursor, b'[') {
        let numeric = matches!(cursor.rest.trim_ascii_start(), [b'0'..=b'9' | b'-' | b't' | b'f', ..]);
        match memchr::memchr3(b']', b'[', b'"', cursor.rest) {
            Some(end) if numeric && cursor.rest[end] == b']' => {
                Ok(Value::Unparsed(&cursor.take(end + 1)?[..end]))
            }
            _ => items(cursor, b']', |cursor| value(cursor, depth + 1)).map(Value::List),
        }
    } else if sign(cursor, b'"') {
        string(cursor).map(Value::Text)
    } else {
        let (scalar, length) = match (i64::from_json(cursor.rest), f32::from_json(cursor.rest)) {
            (Some((_, whole)), Some((float, length))) if length > whole => (Value::Float(float), length),
            (Some((integer, length)), _) => (Value::Integer(integer), length),
            (None, Some((float, length))) => (Value::Float(float), length),
            (None, None) if cursor.rest.starts_with(b"null") => (Value::Null, 4),
            (None, None) => return Err(cursor.expected("a value")),
        };
        cursor.take(length).map(|_| scalar)
    }
}

fn items<'a, T>(
    cursor: &mut Cursor<'a>,
    close: u8,
    item: impl Fn(&mut Cursor<'a>) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut items = Vec::new();
    while !sign(cursor, close) {
        if !items.is_empty() && !sign(cursor, b',') {
            return Err(cursor.expected(&format!("a comma or `{}`", char::from(close))));
        }
        items.push(item(cursor)?);
    }
    Ok(items)
}

/// The rest of a string whose opening quote has been read.
fn string<'a>(cursor: &mut Cursor<'a>) -> Parsed<Cow<'a, str>> {
    let mut text = String::new();
    loop {
        let end = memchr::memchr2(b'"', b'\\', cursor.rest).ok_or_else(|| cursor.cut_short())?;
        let (plain, stop) = (cursor.take(end)?, cursor.take(1)?);
        let plain = cursor.utf8(plain)?;
        if stop == b"\"" {
            return Ok(if text.is_empty() { plain.into() } else { (text + plain).into() });
        }
        text += plain;
        let (character, length) = match cursor.rest.first() {
            Some(&same @ (b'"' | b'\\' | b'/')) => (same.into(), 1),
            Some(b'b') => ('\x08', 1),
            Some(b'f') => ('\x0c', 1),
            Some(b'n') => ('\n', 1),
            Some(b'r') => ('\r', 1),
            Some(b't') => ('\t', 1),
            // XGBoost leaves any backslash before a `u` unescaped, as in `C:\users`.
            Some(b'u') => code_point(cursor.rest).unwrap_or(('\\', 0)),
            _ => return Err(cursor.expected("an escape")),
        };
        text.push(character);
        cursor.take(length)?;
    }
}

/// The character of `uXXXX` or `uXXXX\uXXXX`, and the length of that.
fn code_point(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 5)?.strip_prefix(b"u").filter(|_| at == 0 || text[at - 1] == b'\\')?;
        digits
            .iter()
            .try_fold(0, |unit: u16, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let character = char::decode_utf16([0, 6].into_iter().map_while(unit)).next()?.ok()?;
    Some((character, 6 * character.len_utf16() - 1))
}

pub(in crate::format) fn encode(document: &Value) -> Vec<u8> {
    let mut text = String::new();
    put(&mut text, document);
    text.into_bytes()
}

/// Floats as XGBoost keeps them inside a string.
pub(in crate::format) fn float_list(floats: &[f32]) -> String {
    let mut text = String::new();
    put_all(&mut text, ['[', ']'], floats, put_float);
    text
}

fn put(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Integer(integer) => put_integer(out, integer),
        Value::Float(float) => put_float(out, float),
        Value::Text(text) => put_text(out, text),
        Value::List(items) => put_all(out, ['[', ']'], items, put),
        Value::Object(fields) => put_all(out, ['{', '}'], fields, |out, (key, value)| {
            put_text(out, key);
            out.push(':');
            put(out, value);
        }),
        Value::Packed(packed) => match packed.numbers() {
            Some(integers) => put_all(out, ['[', ']'], &integers, put_integer),
            None => put_all(out, ['[', ']'], &packed.numbers().unwrap_or_default(), put_float),
        },
        Value::Unparsed(_) => unreachable!("a parsed document is never encoded"),
    }
}

fn put_all<T>(out: &mut String, [open, close]: [char; 2], items: &[T], put: impl Fn(&mut String, &T)) {
    out.push(open);
    for (at, item) in items.iter().enumerate() {
        if at > 0 {
            out.push(',');
        }
        put(out, item);
    }
    out.push(close);
}

fn put_integer(out: &mut String, integer: &i64) {
    let _ = write!(out, "{integer}");
}

/// Always with an exponent, since XGBoost refuses an integer where it expects a float.
fn put_float(out: &mut String, float: &f32) {
    let _ = match *float {
        f32::INFINITY => write!(out, "Infinity"),
        f32::NEG_INFINITY => write!(out, "-Infinity"),
        _ => write!(out, "{float:E}"),
    };
}

/// Uses only the escapes that XGBoost decodes. It reads every other character as it stands.
fn put_text(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            _ => out.push(character),
        }
    }
    out.push('"');
}
