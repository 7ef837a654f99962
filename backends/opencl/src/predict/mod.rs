//! Prediction: a page's values become keys, the keys are walked down the trees, and the sums are finished.

mod finish;

mod kernels;

pub(crate) mod keys;

pub(crate) mod lazy;

mod leaves;

pub(crate) mod rows;
pub use rows::Page;

pub(crate) mod stream;

mod trees;

mod walk;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use clboost_core::backend::{Answer, Backend, Base, KeptRows, Predicting, Rows, Walker};
use clboost_core::data::Matrix;
use clboost_core::forest::flat::FlatForest;
use clboost_core::{Error, Result};

use self::kernels::Kernels;
use self::keys::{BAND, Ranker};
use self::lazy::Lazy;
use self::leaves::Leaves;
use self::rows::Pages;
use self::stream::{PIECES_AT_ONCE, Stream};
use self::trees::{Contents, Trees};
use crate::OpenCl;
use crate::runtime::{Buffer, Queue};

/// The most bytes of keys, leaves and margins in a piece.
const WORKING_BYTES: usize = 256 << 20;

/// The least and the most bytes that a piece uploads. Smaller pieces start the device sooner, but each costs
/// some launches.
const UPLOAD_BYTES: [usize; 2] = [2 << 20, 64 << 20];

/// The least and the most bytes that a piece downloads.
const DOWNLOAD_BYTES: [usize; 2] = [1 << 20, 16 << 20];

/// A job is cut into about this many pieces, within those bounds.
const PIECES: usize = 8;

impl Predicting for OpenCl {
    fn walker(&self, forest: &Arc<FlatForest>) -> Result<Arc<dyn Walker>> {
        let (ranker, trees, leaves) = (Ranker::new(forest.clone()), Default::default(), Lazy::default());
        Ok(Arc::new(DeviceWalker {
            device: self.clone(),
            forest: forest.clone(),
            ranker,
            kernels: Kernels::default(),
            trees,
            leaves,
            base: Lazy::default(),
        }))
    }

    fn keep_rows(&self, rows: &Matrix<'_>) -> Result<Option<Box<dyn KeptRows>>> {
        Ok(Pages::keep(self, rows)?.map(|pages| Box::new(pages) as _))
    }
}

/// The [`Walker`] of an OpenCL device.
pub struct DeviceWalker {
    device: OpenCl,
    forest: Arc<FlatForest>,
    ranker: Ranker,
    kernels: Kernels,
    /// One for each kind of [`Contents`].
    trees: [Lazy<Trees>; 3],
    leaves: Lazy<Leaves>,
    /// The first shared base margins that were asked for, which nearly every call has too.
    base: Lazy<(Vec<f32>, Buffer<f32>)>,
}

/// Where the results of some rows go.
#[derive(Clone, Copy)]
struct Target<'a> {
    buffer: &'a Buffer<f32>,
    start: usize,
    rows: usize,
}

/// The buffers that the queued work of a piece uses.
#[derive(Default)]
struct Scratch {
    keys: Buffer<u32>,
    base: Buffer<f32>,
    listed: Buffer<f32>,
    sums: Buffer<f32>,
}

impl Walker for DeviceWalker {
    fn predict(&self, rows: Rows<'_>, answer: Answer<'_>, out: &mut [f32]) -> Result<()> {
        let (columns, outputs) = (answer.columns(&self.forest), self.forest.outputs());
        let download = (size_of_val(out) / PIECES).clamp(DOWNLOAD_BYTES[0], DOWNLOAD_BYTES[1]);
        let (room, single) = (self.room(), self.forest.slots().are_single_precision());
        let most_rows = self.rows_in(room, answer).min(download.div_ceil(4 * columns));
        let mut stream = Stream::new(&self.device, out);
        match rows {
            Rows::Host(matrix) => {
                let upload = rows::bytes_of(matrix, 0..matrix.rows(), single) / PIECES;
                let upload = upload.clamp(UPLOAD_BYTES[0], UPLOAD_BYTES[1]).min(room);
                for piece in rows::pieces(matrix, single, most_rows, upload) {
                    stream.push(piece.len() * columns, |queue, buffer| {
                        let page = Page::upload(queue, &matrix.slice(piece.clone()), single)?;
                        let (target, answer) =
                            (Target { buffer, start: 0, rows: page.rows }, answer.of_rows(piece, outputs));
                        Ok((self.enqueue(queue, &page, 0, answer, target)?, Some(page)))
                    })?;
                }
            }
            Rows::Kept(kept) => {
                let elsewhere =
                    || Error::device(self.device.id(), "predict", "the rows are on another device");
                let Pages(pages) = (kept as &dyn Any).downcast_ref().ok_or_else(elsewhere)?;
                let mut done = 0;
                for (page, piece) in pages
                    .iter()
                    .flat_map(|page| even_pieces(page.rows, most_rows).map(move |piece| (page, piece)))
                {
                    let answer = answer.of_rows(done..done + piece.len(), outputs);
                    stream.push(piece.len() * columns, |queue, buffer| {
                        let target = Target { buffer, start: 0, rows: piece.len() };
                        Ok((self.enqueue(queue, page, piece.start, answer, target)?, None))
                    })?;
                    done += piece.len();
                }
            }
        }
        stream.finish()
    }
}

/// The fewest pieces of about the same size, and at most `most` rows, that cover `rows`.
fn even_pieces(rows: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let each = rows.div_ceil(rows.div_ceil(most).max(1)).max(1);
    (0..rows).step_by(each).map(move |start| start..rows.min(start + each))
}

impl DeviceWalker {
    /// The walker behind one that an OpenCL device made.
    pub fn of(walker: &dyn Walker) -> Option<&Self> {
        (walker as &dyn Any).downcast_ref()
    }

    /// Queues the prediction of all rows of `page`, which has the model's columns, into the start of `out`.
    /// Neither the rows nor the results visit the host.
    pub fn predict_page(
        &self,
        queue: &Queue,
        page: &Page,
        answer: Answer<'_>,
        out: &Buffer<f32>,
    ) -> Result<()> {
        let columns = answer.columns(&self.forest);
        if page.rows.saturating_mul(columns) > out.len() {
            let (room, rows) = (out.len(), page.rows);
            return Err(Error::Data(format!(
                "the output has room for {room} values; {rows} rows need {columns} each"
            )));
        }
        if let Some(last) =
            self.forest.slots().all().last().filter(|slot| slot.feature as usize >= page.columns)
        {
            return Err(Error::Data(format!(
                "the rows have {} columns, but the model reads column {}",
                page.columns, last.feature
            )));
        }
        for piece in even_pieces(page.rows, self.rows_in(self.room(), answer)).filter(|_| columns > 0) {
            let target = Target { buffer: out, start: piece.start * columns, rows: piece.len() };
            self.enqueue(queue, page, piece.start, answer.of_rows(piece, self.forest.outputs()), target)?;
        }
        Ok(())
    }

    /// The bytes that a piece may take for its rows, and again for working on them.
    fn room(&self) -> usize {
        let share = self.device.available_memory() / (4 * PIECES_AT_ONCE);
        share.min(self.device.capabilities().max_allocation).min(WORKING_BYTES)
    }

    /// The rows that can be worked on in `room` bytes.
    fn rows_in(&self, room: usize, answer: Answer<'_>) -> usize {
        let listed = matches!(answer, Answer::Leaves) || !self.forest.has_plain_leaves();
        let results = 2 * self.forest.outputs() + if listed { self.forest.trees().len() } else { 0 };
        let rows = room / (4 * (self.ranker.layout.words as usize + results));
        if rows < BAND { rows.max(1) } else { rows / BAND * BAND }
    }

    fn trees(&self, queue: &Queue, contents: Contents) -> Result<&Trees> {
        self.trees[contents as usize].get(queue, || Trees::upload(queue, &self.forest, contents))
    }

    /// Queues all the work on the rows of `target`, which start at `first_row` of `page`.
    fn enqueue(
        &self,
        queue: &Queue,
        page: &Page,
        first_row: usize,
        answer: Answer<'_>,
        target: Target<'_>,
    ) -> Result<Scratch> {
        let (forest, rows) = (&*self.forest, target.rows);
        let mut scratch = Scratch {
            keys: self.ranker.keys(queue, page, first_row..first_row + rows)?,
            ..Scratch::default()
        };
        let keys = (&scratch.keys, self.ranker.layout);
        let Answer::Sums(base, finish) = answer else {
            walk::launch(queue, &self.kernels, self.trees(queue, Contents::Numbers)?, keys, None, target)?;
            return Ok(scratch);
        };
        let mut sums = target;
        if answer.columns(forest) < forest.outputs() {
            scratch.sums = self.device.buffer(rows * forest.outputs())?;
            sums = Target { buffer: &scratch.sums, start: 0, rows };
        }
        let base = match base {
            Base::Shared(margins) => {
                let (usual, kept) =
                    self.base.get(queue, || Ok((margins.to_vec(), queue.buffer_from(margins)?)))?;
                if bytemuck::cast_slice::<_, u32>(usual) == bytemuck::cast_slice::<_, u32>(margins) {
                    Some(kept)
                } else {
                    scratch.base = queue.buffer_from(margins)?;
                    Some(&scratch.base)
                }
            }
            Base::PerRow(margins) => queue.write(sums.buffer, sums.start, margins).map(|()| None)?,
        };
        if forest.has_plain_leaves() {
            walk::launch(queue, &self.kernels, self.trees(queue, Contents::Values)?, keys, base, sums)?;
        } else {
            scratch.listed = self.device.buffer(rows * forest.trees().len())?;
            let listed = Target { buffer: &scratch.listed, start: 0, rows };
            walk::launch(queue, &self.kernels, self.trees(queue, Contents::Nodes)?, keys, None, listed)?;
            let leaves = self.leaves.get(queue, || Leaves::upload(queue, forest))?;
            leaves.add(queue, &scratch.listed, keys, base, sums)?;
        }
        finish::launch(queue, &self.kernels, finish, forest.outputs(), sums, target)?;
        Ok(scratch)
    }
}
