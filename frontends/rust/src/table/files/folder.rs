//! A folder of files, read as one table.

use std::path::Path;
use std::sync::Arc;

use clboost_core::data::Schema;
use clboost_core::table::{Chunks, Notes, Request, Roles, Source};
use clboost_core::{Error, Result};

use super::input::Input;
use super::{ReadOptions, source};

/// The parts of a table. Each has the columns of the first, in any order.
pub(super) struct Folder {
    parts: Vec<Part>,
}

struct Part {
    source: Arc<dyn Source>,
    /// Where it has each column of the first part.
    positions: Vec<usize>,
}

impl Folder {
    /// Names that begin with `.` or `_` are not parts, as in Spark and Dask. Shorter names come first, so
    /// that `part-2` is before `part-10`.
    pub(super) fn open(path: &Path, options: &ReadOptions, notes: &Notes) -> Result<Self> {
        let names = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<std::ffi::OsString> = names.map_err(|cause| Error::io(path, cause))?;
        names.retain(|name| !matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_')));
        names.sort_by_key(|name| (name.len(), name.clone()));
        let mut parts: Vec<Part> = Vec::new();
        for file in names.iter().map(|name| path.join(name)) {
            if !file.is_file() {
                let file = file.display();
                return Err(Error::Data(format!("{file}: a folder of parts may hold only files")));
            }
            let input = Input::new(&file)?;
            let source = source(&input, options, notes)?;
            let first = parts.first().map_or(&source, |first| &first.source);
            if first.sparse_roles() != source.sparse_roles() {
                return Err(input.fault("its rows are not of the same form as those of the first part"));
            }
            let positions =
                first.header().positions_in(source.header()).map_err(|error| input.fault(error))?;
            if positions.len() < source.header().columns().len() {
                notes.add(format!("{input}: left out the columns that the first part lacks"));
            }
            parts.push(Part { source, positions });
        }
        if parts.is_empty() {
            return Err(Error::Data(format!("{}: the folder has no files", path.display())));
        }
        Ok(Self { parts })
    }
}

impl Source for Folder {
    fn header(&self) -> &Schema {
        self.parts[0].source.header()
    }

    fn sparse_roles(&self) -> Option<Roles> {
        self.parts[0].source.sparse_roles()
    }

    fn holds_text(&self, columns: &[usize]) -> Result<Vec<Option<bool>>> {
        let mut answers = vec![None; columns.len()];
        for part in &self.parts {
            let open: Vec<_> = (0..columns.len()).filter(|&at| answers[at].is_none()).collect();
            if open.is_empty() {
                break;
            }
            let theirs: Vec<_> = open.iter().map(|&at| part.positions[columns[at]]).collect();
            open.into_iter().zip(part.source.holds_text(&theirs)?).for_each(|(at, text)| answers[at] = text);
        }
        Ok(answers)
    }

    fn chunks(self: Arc<Self>, requests: Arc<[Request]>) -> Result<Chunks> {
        Ok(Box::new((0..self.parts.len()).flat_map(move |part| {
            let Part { source, positions } = &self.parts[part];
            let theirs = requests.iter().map(|own| Request { column: positions[own.column], ..own.clone() });
            source.clone().chunks_or_error(theirs.collect())
        })))
    }
}
