//! The fields of each record of a block.

use std::ops::{Index, Range};

use clboost_core::{Error, Result};
use csv::{ByteRecord, Reader, ReaderBuilder};

use super::super::blocks::Block;
use super::super::marks::marks;

/// The fields of a record, without their quotes.
pub(super) struct Record<'a> {
    text: &'a [u8],
    fields: &'a [Range<usize>],
    /// Where it lies in its block.
    pub(super) offset: usize,
}

impl Record<'_> {
    pub(super) fn len(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|field| &self[field])
    }
}

impl Index<usize> for Record<'_> {
    type Output = [u8];

    #[inline]
    fn index(&self, field: usize) -> &[u8] {
        &self.text[self.fields[field].clone()]
    }
}

pub(super) fn reader(bytes: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes)
}

/// Visits the records that the CSV reader finds. Those of a simple block are the same bytes between its marks,
/// which takes a fifth of the time.
pub(super) fn visit(block: &Block, delimiter: u8, visit: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
    if block.is_simple {
        in_place(&block.bytes, delimiter, visit)
    } else {
        decoded(&block.bytes, delimiter, visit)
    }
}

fn decoded(bytes: &[u8], delimiter: u8, mut visit: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
    let (mut reader, mut row, mut fields) = (reader(bytes, delimiter), ByteRecord::new(), Vec::new());
    while reader.read_byte_record(&mut row).map_err(|error| Error::Data(error.to_string()))? {
        fields.clear();
        fields.extend((0..row.len()).filter_map(|field| row.range(field)));
        let offset = row.position().map_or(0, |position| position.byte() as usize);
        visit(Record { text: row.as_slice(), fields: &fields, offset })?;
    }
    Ok(())
}

fn in_place(text: &[u8], delimiter: u8, mut visit: impl FnMut(Record<'_>) -> Result<()>) -> Result<()> {
    let (mut fields, mut start, mut offset) = (Vec::new(), 0, 0);
    for marks in marks(text, delimiter) {
        let mut ends = marks.field_ends;
        while ends != 0 {
            let bit = ends.trailing_zeros();
            let (end, quotes) = (marks.offset + bit as usize, usize::from(text.get(start) == Some(&b'"')));
            fields.push(start + quotes..end - quotes);
            (start, ends) = (end + 1, ends & (ends - 1));
            if marks.line_ends >> bit & 1 == 1 {
                if end > offset {
                    visit(Record { text, fields: &fields, offset })?;
                }
                fields.clear();
                offset = start;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use clboost_core::math::hash;

    use super::super::super::marks::has_simple_quotes;
    use super::*;

    #[test]
    fn simple_text_has_the_records_that_the_csv_reader_finds() {
        const PIECES: [&str; 12] = [
            ",",
            ",",
            ",",
            "\n",
            "\r\n",
            "\r",
            "a",
            "some longer text",
            " ",
            ",\"\",",
            "\n\"x,\r\n\"\n",
            ",\"y\"",
        ];
        let mut simple = 0;
        for case in 0..20_000 {
            let piece = |at| match hash(case, at) as usize % 200 {
                0 => "\"",
                draw => PIECES[draw % PIECES.len()],
            };
            let text: String = (0..case % 60).map(piece).collect();
            if has_simple_quotes(text.as_bytes(), b',') {
                let mut found = [Vec::new(), Vec::new()];
                let mut keep = |way: usize, record: Record<'_>| {
                    found[way].push(record.iter().map(<[u8]>::to_vec).collect::<Vec<_>>());
                    Ok(())
                };
                in_place(text.as_bytes(), b',', |record| keep(0, record)).unwrap();
                decoded(text.as_bytes(), b',', |record| keep(1, record)).unwrap();
                assert_eq!(found[0], found[1], "{text:?}");
                simple += 1;
            }
        }
        assert!((5000..19_000).contains(&simple), "{simple} were simple");
    }
}
