//! Files as tables. The format is told by the content.

mod blocks;
mod csv;
mod folder;
mod input;
mod libsvm;
mod lines;
mod marks;
mod options;
mod parquet;
mod quotes;

use std::path::Path;
use std::sync::Arc;

use clboost_core::table::{Notes, Source, Table};
use clboost_core::{Result, memory};

use blocks::Blocks;
use input::Input;
pub use options::{Decimal, Header, ReadOptions};

/// How much of a text file is looked at to tell its format and dialect.
const HEAD_BYTES: usize = 256 << 10;

/// Files that are often given by mistake, and what to do about each.
const REFUSED: [(&[u8], &str); 7] = [
    (b"PK\x03\x04", "this is a workbook or a zip archive; save the table as CSV"),
    (b"\xd0\xcf\x11\xe0", "this is an Excel workbook; save the table as CSV"),
    (b"\xfd7zXZ\0", "this is compressed with xz; unpack it, or pipe it in from xzcat and give - as its name"),
    (b"\x28\xb5\x2f\xfd", "this is compressed with zstd; unpack it, or pipe it in and give - as its name"),
    (b"BZh91AY", "this is compressed with bzip2; unpack it, or pipe it in and give - as its name"),
    (b"ARROW1", "this is an Arrow or Feather file; save the table as Parquet"),
    (b"{\"", "this is JSON; a table must be CSV, TSV, Parquet or LibSVM"),
];

/// Opens a CSV, TSV, Parquet or LibSVM file, a folder of such parts, or with `-` standard input. Text may
/// be compressed with gzip. Values that would take over a third of the memory are read in batches; see
/// [`Table::with_memory`].
///
/// ```
/// use clboost::table::{self, ReadOptions, Roles};
///
/// let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/penguins.csv");
/// let penguins = table::open(path, &ReadOptions::default())?.read(&Roles::label("species"))?;
/// assert_eq!(penguins.data.rows(), 344);
/// assert_eq!(penguins.classes.unwrap(), ["Adelie", "Chinstrap", "Gentoo"]);
/// # Ok::<(), clboost::Error>(())
/// ```
pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
    let (path, notes) = (path.as_ref(), Notes::default());
    let (source, name): (Arc<dyn Source>, _) = if path.is_dir() {
        (Arc::new(folder::Folder::open(path, options, &notes)?), path.display().to_string())
    } else {
        let input = Input::new(path)?;
        (source(&input, options, &notes)?, input.to_string())
    };
    Ok(Table::new(source, Some(name), notes).with_memory(memory::limit() / 3))
}

/// An eighth of the memory that this process may use, for [`Table::with_memory`]: the values are held twice
/// while a matrix is put together, and training needs room too.
pub fn memory_for_rows() -> usize {
    memory::limit() / 8
}

fn source(input: &Input, options: &ReadOptions, notes: &Notes) -> Result<Arc<dyn Source>> {
    let signature = input.signature()?;
    if signature.starts_with(b"PAR1") {
        return Ok(Arc::new(parquet::Parquet::open(input, notes)?));
    }
    if let Some((_, problem)) = REFUSED.iter().find(|(start, _)| signature.starts_with(start)) {
        return Err(input.fault(problem));
    }
    let head = Blocks::new(input, None, HEAD_BYTES)?.head()?;
    if head.bytes.is_empty() {
        return Err(input.fault("the file is empty"));
    }
    Ok(match libsvm::LibSvm::recognise(input, &head).filter(|_| options.delimiter.is_none()) {
        Some(libsvm) => Arc::new(libsvm),
        None => Arc::new(csv::Csv::open(input, &head, options, notes)?),
    })
}
