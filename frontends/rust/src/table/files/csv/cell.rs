//! What the text of one cell means.

use chrono::{FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};
use clboost_core::table::UNIX_EPOCH_DAY;
use unicode_normalization::UnicodeNormalization;

use super::super::Decimal;

/// Missing in any column.
const MISSING: [&str; 11] = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "\\N"];

/// Missing among numbers, in any letter case, but possible names of categories.
const MISSING_NUMBER: [&str; 9] = ["na", "n/a", "n.a.", "nat", "null", "none", "?", "-", "."];

/// Currencies that are commonly written in letters before an amount.
const CURRENCIES: [&str; 12] =
    ["USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "Rs", "Rs.", "kr"];

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The meaning of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Missing,
    /// A number, or 1 for true and 0 for false.
    Number(f64),
    /// A date or a time of day, in days.
    Date(f64),
    /// Digits grouped or divided by a mark whose meaning is not known.
    OddDigits,
    /// A number with a unit, a currency or an unusual sign.
    Decorated,
    /// A date whose order of day and month is not known.
    OddDate,
    Word,
}

/// How a file writes its values.
#[derive(Clone, Debug, Default)]
pub(super) struct Spelling {
    /// `None` where nothing shows it; then a point is one, and digits are not grouped.
    pub(super) decimal: Option<Decimal>,
    pub(super) date_format: Option<String>,
    pub(super) missing: Vec<String>,
}

impl Spelling {
    /// Whether a cell of a column of categories is missing.
    pub(super) fn is_missing(&self, text: &str) -> bool {
        MISSING.contains(&text) || self.missing.iter().any(|word| word == text)
    }

    /// The meaning of a cell that has no spaces around it.
    pub(super) fn read(&self, bytes: &[u8]) -> Cell {
        self.plain(bytes).map_or_else(|| self.read_unusual(bytes), number)
    }

    /// The value of such a cell if it is an ordinary number, or NaN if it is plainly missing.
    #[inline(always)]
    pub(super) fn plain(&self, bytes: &[u8]) -> Option<f64> {
        if bytes.is_empty() || self.missing.iter().any(|word| word.as_bytes() == bytes) {
            return Some(f64::NAN);
        }
        match (self.decimal, whole_number(bytes)) {
            // A format such as `%Y%m%d` would otherwise be taken for a number.
            _ if self.date_format.is_some() => None,
            (_, Some(whole)) => Some(whole),
            (Some(Decimal::Comma), _) => grouped_number(bytes, Decimal::Comma),
            _ => fast_float2::parse(bytes).ok(),
        }
    }

    fn read_unusual(&self, bytes: &[u8]) -> Cell {
        let Ok(text) = str::from_utf8(bytes).map(str::trim) else { return Cell::Word };
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        if self.is_missing(text) || MISSING_NUMBER.into_iter().any(is) {
            Cell::Missing
        } else if is("true") || is("false") {
            Cell::Number(is("true").into())
        } else if let Some(days) = self.date(text) {
            Cell::Date(days)
        } else if let Some(value) = match self.decimal {
            Some(decimal) => grouped_number(text.as_bytes(), decimal),
            None => fast_float2::parse(text).ok(),
        } {
            number(value)
        } else {
            lookalike(text)
        }
    }

    fn date(&self, text: &str) -> Option<f64> {
        let formatted = self.date_format.as_deref().and_then(|format| {
            NaiveDateTime::parse_from_str(text, format).ok().or_else(|| {
                let (day, time) = NaiveDate::parse_and_remainder(text, format).ok()?;
                at_time(day, if time.is_empty() { time } else { time.strip_prefix(['T', ' '])? })
            })
        });
        match formatted.or_else(|| year_first(text)) {
            Some(moment) => {
                let seconds = moment.and_utc().timestamp() as f64 + f64::from(moment.nanosecond()) / 1e9;
                Some(seconds / SECONDS_PER_DAY + UNIX_EPOCH_DAY)
            }
            None => time_of_day(text).map(|time| (time - NaiveTime::MIN).as_seconds_f64() / SECONDS_PER_DAY),
        }
    }
}

/// Up to 7 digits, which is what most cells of numbers hold.
#[inline(always)]
fn whole_number(bytes: &[u8]) -> Option<f64> {
    let push = |number: u32, byte: &u8| Some(10 * number + char::from(*byte).to_digit(10)?);
    (bytes.len() < 8).then(|| bytes.iter().try_fold(0, push))?.map(f64::from)
}

fn number(value: f64) -> Cell {
    if value.is_nan() { Cell::Missing } else { Cell::Number(value) }
}

/// A number with this decimal mark, whose thousands may be set off by the other mark, a space or `'`.
pub(super) fn grouped_number(bytes: &[u8], decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Comma { (',', '.') } else { ('.', ',') };
    let mut plain = [0; 128];
    let (mut len, mut digits) = (0, 0);
    let (mut grouped, mut whole) = (false, true);
    for c in str::from_utf8(bytes).ok()?.chars() {
        if c == other || matches!(c, ' ' | '\'' | '\u{a0}' | '\u{202f}' | '’') {
            let first_group = !grouped && (1..=3).contains(&digits) && plain[len - digits] != b'0';
            if !whole || !(first_group || grouped && digits == 3) {
                return None;
            }
            (grouped, digits) = (true, 0);
            continue;
        }
        if c.is_ascii_digit() {
            digits += usize::from(whole);
        } else if len > 0 || c == mark {
            whole = false;
        }
        *plain.get_mut(len)? = if c == mark { b'.' } else { c.try_into().ok()? };
        len += 1;
    }
    if grouped && digits != 3 { None } else { fast_float2::parse(&plain[..len]).ok() }
}

/// `2024-01-31` or `2024/01/31`, perhaps with a time and a zone, as a moment in UTC.
fn year_first(text: &str) -> Option<NaiveDateTime> {
    let separator = char::from(*text.as_bytes().get(4).filter(|byte| matches!(byte, b'-' | b'/'))?);
    let (day, time) = text.split_once(['T', ' ']).unwrap_or((text, ""));
    let (year, rest) = day.split_once(separator)?;
    let (month, day) = rest.split_once(separator)?;
    let day = NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)?;
    at_time(day, time)
}

/// A moment of a day in UTC, from its time and zone, both of which may be absent.
fn at_time(day: NaiveDate, time: &str) -> Option<NaiveDateTime> {
    if time.is_empty() {
        return Some(day.into());
    }
    let (time, zone) = time.split_at(time.find(['Z', '+', '-', ' ']).unwrap_or(time.len()));
    let offset = match zone.trim() {
        "" | "Z" | "UTC" => 0,
        hours if hours.len() == 3 => hours.parse::<i32>().ok()? * 3600,
        zone => zone.parse::<FixedOffset>().ok()?.local_minus_utc(),
    };
    day.and_time(time_of_day(time)?).checked_sub_signed(TimeDelta::seconds(offset.into()))
}

/// `9:30`, `09:30:15` or `09:30:15.25`.
fn time_of_day(text: &str) -> Option<NaiveTime> {
    let (_, minutes) = text.split_once(':')?;
    if minutes.len() >= 2 { text.parse().ok() } else { None }
}

/// Tells numbers and dates that cannot be read as they are written from words, so that a column of them
/// is refused and not taken for categories.
fn lookalike(written: &str) -> Cell {
    let is_digit = |c: char| c.is_ascii_digit();
    let text: String = written.nfkc().collect();
    let Some((first, last)) = text.find(is_digit).zip(text.rfind(is_digit)) else { return Cell::Word };
    if is_odd_date(&text) {
        return Cell::OddDate;
    }
    let (before, digits, after) = (&text[..first], &text[first..=last], &text[last + 1..]);
    if [Decimal::Point, Decimal::Comma].iter().all(|&mark| grouped_number(digits.as_bytes(), mark).is_none())
    {
        return Cell::Word;
    }
    let has_marks = !digits.chars().all(is_digit);
    if has_marks && matches!((before, after), ("" | "-", "")) && written.contains(is_digit) {
        return Cell::OddDigits;
    }
    // Ordinals and short codes (`3rd`, `2B`, `65+`, `A1`) name categories; `12kg` and `EUR 12` are amounts.
    let is_code =
        ["st", "nd", "rd", "th", "+"].contains(&after) || after.starts_with(char::is_uppercase) && !has_marks;
    let is_unit = after.chars().count() <= 10 && !after.trim_start().contains(' ') && !is_code;
    let currency = before.trim_matches(|c| "$€£¥₹₩₽(−–-+<>~≈' ".contains(c));
    let is_currency = currency.is_empty() || CURRENCIES.contains(&currency) || before.contains('$');
    if is_currency && is_unit { Cell::Decorated } else { Cell::Word }
}

/// `31/01/2024`, `1.31.24`, `31 Jan 2024`, `January 31, 2024` and so on, perhaps with a time.
fn is_odd_date(text: &str) -> bool {
    let mut parts = text.split(['/', '.', '-', ' ', ',', 'T']).filter(|part| !part.is_empty());
    let (Some(a), Some(b), Some(c)) = (parts.next(), parts.next(), parts.next()) else { return false };
    let digits = |part: &str, lengths: &[usize]| {
        lengths.contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let day = |part: &str| digits(part, &[1, 2]) || part.parse::<chrono::Month>().is_ok();
    day(b) && (day(a) && digits(c, &[2, 4]) || digits(a, &[4]) && day(c))
}
