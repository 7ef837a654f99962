//! Bands: the pieces of a histogram that are filled, kept and searched apart from each other.

use std::ops::Range;

use clboost_core::train::grow::Sums;

use crate::train::memory::room;

/// A place in a band.
pub type Cell = u16;

/// The most cells in a band.
pub const MOST_CELLS: usize = 1 << Cell::BITS;

/// A feature in a band.
#[derive(Clone, Copy)]
pub struct Member {
    pub feature: u32,
    /// The cell of its first bin.
    pub start: u32,
    pub bins: u32,
}

impl Member {
    pub fn cells(self) -> Range<usize> {
        self.start as usize..(self.start + self.bins) as usize
    }
}

/// Some features whose bins fit a cache together.
#[derive(Default)]
pub struct Band {
    /// By rising feature, and so by rising cell.
    pub members: Vec<Member>,
    /// The member that each cell belongs to.
    pub owners: Vec<u16>,
    /// The cells that one row adds to, on average.
    pub density: f32,
}

impl Band {
    /// Adds a feature, with `spare` cells after its bins that hold nothing of meaning.
    pub fn push(&mut self, feature: usize, bins: usize, spare: usize) -> Member {
        let member = Member { feature: feature as u32, start: self.cells() as u32, bins: bins as u32 };
        self.owners.resize(self.cells() + bins + spare, self.members.len() as u16);
        self.members.push(member);
        member
    }

    pub fn cells(&self) -> usize {
        self.owners.len()
    }
}

/// One band of a node's histogram.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// By plane and then cell.
    pub sums: &'a [Sums],
    /// The distance between planes.
    pub stride: usize,
    /// If given, all other cells are zero. They rise.
    pub occupied: Option<&'a [Cell]>,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn plane(&self, plane: usize) -> &'a [Sums] {
        &self.sums[plane * self.stride..][..self.stride]
    }
}

/// A thread's own room in which to add up one band. It is all zero between uses.
#[derive(Default)]
pub struct Table {
    sums: Vec<Sums>,
    stride: usize,
    planes: usize,
    /// Whether cells are marked as they are added to, so that a small node never visits the rest.
    pub marking: bool,
    marks: Vec<u64>,
    occupied: Vec<Cell>,
}

impl Table {
    /// Makes room for `planes` planes of `stride` cells.
    pub fn open(&mut self, planes: usize, stride: usize, marking: bool) {
        (self.planes, self.stride, self.marking) = (planes, stride, marking);
        room(&mut self.sums, planes * stride);
        room(&mut self.marks, stride.div_ceil(64));
    }

    #[inline(always)]
    pub fn plane_mut(&mut self, plane: usize) -> &mut [Sums] {
        &mut self.sums[plane * self.stride..][..self.stride]
    }

    /// Notes that these cells may not be zero.
    #[inline(always)]
    pub fn mark(&mut self, cells: impl Iterator<Item = usize>) {
        let marks = self.marks.as_mut_slice();
        cells.for_each(|cell| marks[cell / 64] |= 1 << (cell % 64));
    }

    /// The sums. Only the first `cells` of a plane have been added to.
    #[inline(always)]
    pub fn finish(&mut self, cells: usize) -> View<'_> {
        self.occupied.clear();
        if self.marking {
            for (index, word) in self.marks[..cells.div_ceil(64)].iter_mut().enumerate() {
                let mut bits = std::mem::take(word);
                self.occupied.extend((0..bits.count_ones()).map(|_| {
                    let cell = 64 * index + bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    cell as Cell
                }));
            }
        }
        View { sums: &self.sums, stride: self.stride, occupied: self.marking.then_some(&self.occupied) }
    }

    /// Makes a finished table zero again.
    #[inline(always)]
    pub fn clear(&mut self, cells: usize) {
        for plane in 0..self.planes {
            let sums = &mut self.sums[plane * self.stride..][..cells];
            if self.marking {
                self.occupied.iter().for_each(|&cell| sums[usize::from(cell)] = Sums::default());
            } else {
                sums.fill(Sums::default());
            }
        }
    }
}
