//! Loading some rows of a cargo into buffers that are used again and again.

use std::sync::Arc;

use bytemuck::Pod;
use clboost_core::backend::{Backend, Cargo, Hold};
use clboost_core::data::{Symbols, Targets};
use clboost_core::train::grow::Grove;
use clboost_core::train::scoring::Truth;
use clboost_core::{Error, Result};

use super::rows::Rows;
use crate::binning::DevicePage;
use crate::runtime::{Buffer, Queue, copy_for_device, gather_for_device};
use crate::scores::DeviceScores;

/// Room for rows like those of `carrier`, with a queue of its own.
pub fn empty(carrier: &Rows, size: Hold) -> Result<Rows> {
    let (device, like, outputs) = (carrier.queue().device(), &carrier.page, carrier.scores.shape.outputs);
    let mut scores = DeviceScores::new(device, &Truth::new(&Targets::default(), 0..0, 0, outputs)?)?;
    scores.gradients = device.buffer(size.rows * outputs)?;
    let page = DevicePage {
        base_row: 0,
        rows: size.rows,
        cuts: like.cuts.clone(),
        layout: like.layout.clone(),
        symbols: device.buffer(size.words)?,
        offsets: like.offsets.as_ref().map(|_| device.buffer(size.rows + 1)).transpose()?,
    };
    Rows::new(Arc::new(page), Box::new(scores))
}

/// The page of rows that [`empty`] made.
pub fn page_of(hold: &mut Rows) -> Result<&mut DevicePage> {
    let shared = || Error::device(hold.scores.queue.device().id(), "load rows", "their place is shared");
    Arc::get_mut(&mut hold.page).ok_or_else(shared)
}

/// Takes as many of the cargo's rows as fit a hold.
pub fn split_off<'a>(cargo: &mut Cargo<'a>, size: Hold) -> Cargo<'a> {
    let mut count = cargo.rows.len().min(size.rows);
    if let Symbols::Sparse { offsets, .. } = &cargo.page.symbols {
        count = ends(offsets, &cargo.rows[..count]).take_while(|&end| end <= size.words as u64).count();
    }
    Cargo { rows: cargo.rows.split_off(..count).unwrap_or_default(), ..*cargo }
}

/// Where each of some sparse rows ends, once they are laid together.
fn ends(offsets: &[u64], rows: &[u32]) -> impl Iterator<Item = u64> {
    rows.iter().scan(0, |end, &row| {
        *end += offsets[row as usize + 1] - offsets[row as usize];
        Some(*end)
    })
}

/// Queues the upload of a cargo that fits.
pub fn load(hold: &mut Rows, cargo: Cargo<'_>, grove: &Grove) -> Result<()> {
    page_of(hold)?.rows = cargo.rows.len();
    let (queue, page, rows) = (hold.queue(), &hold.page, cargo.rows);
    match &cargo.page.symbols {
        Symbols::Dense { layout, bytes } => {
            gather(queue, (&page.symbols, 0), (bytes, layout.stride()), rows)?
        }
        Symbols::Sparse { offsets, bins } => {
            let entries =
                |&row: &u32| &bins[offsets[row as usize] as usize..offsets[row as usize + 1] as usize];
            let starts: Vec<_> = std::iter::once(0).chain(ends(offsets, rows)).collect();
            page.offsets.iter().try_for_each(|offsets| queue.write(offsets, 0, &starts))?;
            queue.upload(&page.symbols, ..starts[rows.len()] as usize, 1, |start, part| {
                let first = starts.partition_point(|&at| at <= start as u64) - 1;
                let all = rows[first..].iter().flat_map(entries).skip(start - starts[first] as usize);
                part.iter_mut().zip(all).for_each(|(place, &bin)| *place = bin);
            })?;
        }
    }
    (grove.first_output..).take(grove.trees.len() * grove.width).try_for_each(|output| {
        let pairs = bytemuck::cast_slice(&cargo.gradients[output * cargo.page.rows..]);
        gather(queue, (&hold.scores.gradients, output * rows.len()), (pairs, size_of::<[f32; 2]>()), rows)
    })
}

/// Queues a write, from `offset` on, of some rising `rows` among `records` of `size` bytes each.
fn gather<T: Pod>(
    queue: &Queue,
    (buffer, offset): (&Buffer<T>, usize),
    (records, size): (&[u8], usize),
    rows: &[u32],
) -> Result<()> {
    let unit = size / size_of::<T>();
    queue.upload(buffer, offset..offset + rows.len() * unit, unit, |start, part| {
        let (rows, part) = (&rows[start / unit..][..part.len() / unit], bytemuck::cast_slice_mut(part));
        let first = rows[0] as usize;
        if rows[rows.len() - 1] as usize - first < rows.len() {
            copy_for_device(&records[first * size..][..part.len()], part);
        } else {
            gather_for_device((records, size), rows, part);
        }
    })
}
