//! Pages that wait on disk.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::{Arc, mpsc};

use bytemuck::Pod;

use crate::data::{Aligned, Page, Symbols};
use crate::{Error, Result};

/// Pages, in order.
pub struct Shelf {
    /// Each page without its symbols, and the length of their last array.
    hollow: Vec<(Page, usize)>,
    /// It has no name, so nobody else can open it, and it is gone when the process is, however that ends.
    file: File,
}

impl Shelf {
    pub fn new() -> Result<Self> {
        Ok(Self { hollow: Vec::new(), file: tempfile::tempfile().map_err(on_disk)? })
    }

    /// All pages are pushed before any is visited.
    pub fn push(&mut self, page: &Page) -> Result<()> {
        let (arrays, length, symbols): ([&[u8]; 2], _, _) = match &page.symbols {
            Symbols::Dense { layout, bytes } => (
                [&[], bytes],
                bytes.len(),
                Symbols::Dense { layout: layout.clone(), bytes: Aligned::default() },
            ),
            Symbols::Sparse { offsets, bins } => (
                [bytemuck::cast_slice(offsets), bytemuck::cast_slice(bins)],
                bins.len(),
                Symbols::Sparse { offsets: Vec::new(), bins: Vec::new() },
            ),
        };
        arrays.into_iter().try_for_each(|array| self.file.write_all(array)).map_err(on_disk)?;
        self.hollow.push((Page { symbols, cuts: page.cuts.clone(), ..*page }, length));
        Ok(())
    }

    /// Shows `visit` each page, while the next is read.
    pub fn visit(&mut self, mut visit: impl FnMut(Arc<Page>) -> Result<()>) -> Result<()> {
        let Self { hollow, file } = self;
        file.rewind().map_err(on_disk)?;
        std::thread::scope(|scope| {
            let (sender, pages) = mpsc::sync_channel(0);
            scope.spawn(move || {
                hollow
                    .iter()
                    .try_for_each(|(page, length)| sender.send(fill(page.clone(), file, *length)).ok())
            });
            pages.into_iter().try_for_each(|page| visit(page.map_err(on_disk)?))
        })
    }
}

fn fill(mut page: Page, file: &mut File, length: usize) -> io::Result<Arc<Page>> {
    match &mut page.symbols {
        Symbols::Dense { bytes, .. } => {
            *bytes = Aligned::zeroed(length);
            file.read_exact(bytes)?;
        }
        Symbols::Sparse { offsets, bins } => {
            (*offsets, *bins) = (read(file, page.rows + 1)?, read(file, length)?)
        }
    }
    Ok(Arc::new(page))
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
