//! Where pages wait: in host memory while a budget lasts, and then on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::data::{Page, Symbols};
use crate::{Error, Result};

enum Place {
    Memory(Arc<Page>),
    /// The page without its symbols, where those start in the file, and the length of their last array.
    Disk(Page, u64, usize),
}

/// Pages, in order.
pub struct Shelf {
    places: Vec<Place>,
    /// The bytes that further pages may take in memory.
    pub budget: usize,
    /// It has no name, so nobody else can open it, and it is gone when the process is, however that ends.
    file: Option<Mutex<File>>,
}

impl Shelf {
    pub fn new(budget: usize) -> Self {
        Self { places: Vec::new(), budget, file: None }
    }

    pub fn push(&mut self, page: Arc<Page>) -> Result<()> {
        let (arrays, length, hollow): ([&[u8]; 2], _, _) = match &page.symbols {
            Symbols::Dense { layout, bytes } => {
                ([&[], bytes], bytes.len(), Symbols::Dense { layout: layout.clone(), bytes: Vec::new() })
            }
            Symbols::Sparse { offsets, bins } => (
                [bytemuck::cast_slice(offsets), bytemuck::cast_slice(bins)],
                bins.len(),
                Symbols::Sparse { offsets: Vec::new(), bins: Vec::new() },
            ),
        };
        let place = if let Some(rest) = self.budget.checked_sub(arrays[0].len() + arrays[1].len()) {
            self.budget = rest;
            Place::Memory(page.clone())
        } else {
            let start = self.append(arrays).map_err(on_disk)?;
            Place::Disk(Page { symbols: hollow, cuts: page.cuts.clone(), ..*page }, start, length)
        };
        self.places.push(place);
        Ok(())
    }

    fn append(&mut self, arrays: [&[u8]; 2]) -> io::Result<u64> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Mutex::new), Ok)?;
        let file = self.file.insert(file).get_mut();
        let start = file.seek(SeekFrom::End(0))?;
        arrays.into_iter().try_for_each(|array| file.write_all(array))?;
        Ok(start)
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn get(&self, index: usize) -> Result<Arc<Page>> {
        match &self.places[index] {
            Place::Memory(page) => Ok(page.clone()),
            Place::Disk(hollow, start, length) => self.load(hollow.clone(), *start, *length).map_err(on_disk),
        }
    }

    fn load(&self, mut page: Page, start: u64, length: usize) -> io::Result<Arc<Page>> {
        let mut file = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.lock();
        file.seek(SeekFrom::Start(start))?;
        match &mut page.symbols {
            Symbols::Dense { bytes, .. } => *bytes = read(&mut file, length)?,
            Symbols::Sparse { offsets, bins } => {
                (*offsets, *bins) = (read(&mut file, page.rows + 1)?, read(&mut file, length)?);
            }
        }
        Ok(Arc::new(page))
    }
}

fn read<T: Pod>(file: &mut File, length: usize) -> io::Result<Vec<T>> {
    let mut values = bytemuck::zeroed_vec(length);
    file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}

fn on_disk(cause: io::Error) -> Error {
    let advice = format!("cannot keep pages of binned rows here: {cause}; set TMPDIR to a folder with room");
    Error::io(std::env::temp_dir(), io::Error::new(cause.kind(), advice))
}
