//! The board: one buffer for everything small, so that a step costs one write and one read.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::data::Cuts;
use clboost_core::train::grow::{Choice, Found, Grove, NONE, Sums};

use crate::runtime::{Buffer, Queue};

/// Places are multiples of this many words, which aligns every type.
const ALIGNMENT: usize = 4;

/// `Map` of board.cl.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Map {
    pub plane_rules: u32,
    pub tree_rules: u32,
    pub root_counts: u32,
    pub tasks: u32,
    pub task_count: u32,
    pub counted: u32,
    pub totals: u32,
    pub bounds: u32,
    pub masks: u32,
    pub categories: u32,
    pub reports: u32,
    pub report_words: u32,
    pub keep: u32,
    pub width: u32,
    pub planes: u32,
    pub total_bins: u32,
}

impl Map {
    /// Puts what holds for a whole grove on the board. The map has no tasks yet.
    pub fn of_grove(draft: &mut Draft, grove: &Grove, cuts: &Cuts) -> Self {
        let sums = grove.planes() * words_in::<Sums>(1);
        Self {
            plane_rules: draft.put(&grove.rules),
            tree_rules: draft.put(&grove.trees),
            root_counts: draft.zeros::<u32>(grove.trees.len()),
            counted: NONE,
            bounds: NONE,
            report_words: (words_in::<Choice>(1) + sums + cuts.category_words()).next_multiple_of(ALIGNMENT)
                as u32,
            width: grove.width as u32,
            planes: grove.planes() as u32,
            total_bins: cuts.total_bins() as u32,
            ..Self::zeroed()
        }
    }

    /// The words in the reports of this many tasks.
    pub fn reports_of(&self, tasks: usize) -> usize {
        2 * tasks * self.report_words as usize
    }

    /// Unpacks the reports of some entries.
    pub fn found<'a>(&self, reports: impl Iterator<Item = &'a [u32]>, cuts: &Cuts) -> Found {
        let (mut found, set_words) = (Found::default(), cuts.category_words());
        for report in reports {
            let (choice, rest) = report.split_at(words_in::<Choice>(1));
            let (left, set) = rest.split_at(words_in::<Sums>(self.planes as usize));
            found.choices.extend(unpack::<Choice>(choice));
            found.left.extend(unpack::<Sums>(left));
            found.categories.extend(&set[..set_words]);
        }
        found
    }

    /// The sums of the roots, from the totals of their tasks.
    pub fn root_sums(&self, totals: &[u32]) -> Vec<Sums> {
        let entries = totals.chunks(words_in::<Sums>(self.planes as usize));
        entries.step_by(2).flat_map(unpack).collect()
    }
}

/// The words that `count` values take.
pub fn words_in<T>(count: usize) -> usize {
    count * size_of::<T>() / size_of::<u32>()
}

/// The values in these words.
pub fn unpack<T: Pod>(words: &[u32]) -> impl Iterator<Item = T> {
    bytemuck::cast_slice::<_, u8>(words).chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// A part of the board being laid out: first what the host writes, then room for what kernels write.
#[derive(Default)]
pub struct Draft {
    start: usize,
    words: Vec<u32>,
    room: usize,
}

impl Draft {
    /// A part that leaves the board as it is before `start`.
    pub fn at(start: usize) -> Self {
        Self { start, ..Self::default() }
    }

    /// The first place after this part.
    pub fn end(&self) -> usize {
        self.start + self.words.len() + self.room
    }

    pub fn put<T: Pod>(&mut self, values: &[T]) -> u32 {
        debug_assert_eq!(self.room, 0, "written words come before the room");
        let place = self.end();
        self.words.extend(bytemuck::cast_slice::<_, u32>(values));
        self.words.resize(self.words.len().next_multiple_of(ALIGNMENT), 0);
        place as u32
    }

    pub fn zeros<T>(&mut self, count: usize) -> u32 {
        self.put(&vec![0u32; words_in::<T>(count)])
    }

    pub fn room<T>(&mut self, count: usize) -> u32 {
        let place = self.end();
        self.room += words_in::<T>(count).next_multiple_of(ALIGNMENT);
        place as u32
    }

    /// Writes this part, making the board larger if need be.
    pub fn post(&self, queue: &Queue, board: &mut Buffer<u32>) -> Result<()> {
        if self.end() > board.len() {
            if u32::try_from(self.end()).is_err() {
                let problem = "the trees of one step need more than 16 GiB; use fewer leaves or categories";
                return Err(clboost_core::Error::Limit(problem.into()));
            }
            let larger = queue.device().buffer(self.end() + self.end() / 2)?;
            queue.copy(board, ..self.start, &larger, 0)?;
            *board = larger;
        }
        queue.write(board, self.start, &self.words)
    }
}
