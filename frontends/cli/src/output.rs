//! Where results and messages go, and how text is written into CSV.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use clboost::format::write_atomically_with;
use clboost::{Error, Format, Model, Result};

/// Writes a line to standard error. If that is closed there is nobody to tell, and work goes on.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Says each of some warnings.
pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| say(format_args!("warning: {warning}")));
}

/// A file or standard output.
pub struct Sink<'a> {
    writer: &'a mut dyn Write,
    name: &'a Path,
}

impl Sink<'_> {
    /// Writes all of these bytes.
    pub fn put(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let written = self.writer.write_all(bytes.as_ref()).and_then(|()| self.writer.flush());
        written.map_err(|cause| Error::io(self.name, cause))
    }
}

/// Lets `fill` write to standard output, or to a file that is replaced only if it succeeds.
pub fn write(path: Option<&Path>, fill: impl FnOnce(&mut Sink<'_>) -> Result<()>) -> Result<()> {
    match path.filter(|&path| path != Path::new("-")) {
        Some(name) => write_atomically_with(name, |writer| fill(&mut Sink { writer, name })),
        None => fill(&mut Sink { writer: &mut io::stdout().lock(), name: Path::new("standard output") }),
    }
}

/// Saves a model in the format that the name's extension stands for; `-` is JSON on standard output.
pub fn save(model: &Model, path: &Path) -> Result<()> {
    let unnamed = if path == Path::new("-") { Format::Json } else { model.native_format() };
    let encoded = model.to_bytes(Format::of_path(path).unwrap_or(unnamed))?;
    warn(encoded.rounded.then_some("the leaves were rounded to single precision"));
    write(Some(path), |out| out.put(&encoded.bytes))
}

/// Refuses, before any long work, an output that cannot be written or that would replace an input.
pub fn check<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let failed = |cause| Error::io(path, cause);
    let Ok(existing) = path.canonicalize() else {
        let folder = std::path::absolute(path).map_err(failed)?.with_file_name("");
        return if path == Path::new("-") {
            Ok(())
        } else {
            tempfile::tempfile_in(folder).map(drop).map_err(failed)
        };
    };
    if existing.is_dir() {
        return Err(failed(io::ErrorKind::IsADirectory.into()));
    }
    if existing.is_file()
        && inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == existing))
    {
        return Err(failed(io::Error::other("this is also an input; write to another file")));
    }
    Ok(())
}

/// Text as a field of CSV. What a spreadsheet would run as a formula gets a `'` before it.
pub fn field(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.len() > 1 && text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    let text = if is_formula { format!("'{text}").into() } else { Cow::from(text) };
    if text.is_empty() || text.contains([',', ';', '"', '\t', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}

/// Text for a terminal, with its control characters spelled out.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.into() }).collect()
}

/// Lines of cells, with each column but the last as wide as its widest.
pub fn aligned<const N: usize>(rows: &[[String; N]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  ", width = width.min(60)))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// A count with its noun.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
