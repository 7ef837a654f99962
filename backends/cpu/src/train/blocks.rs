//! A shard's rows in blocks.
//!
//! A row never leaves its block. So one thread partitions a block for all nodes at once, with no word
//! to the others and with the block's columns and margins in its cache, and a row's number takes 16 bits.

use std::ops::Range;

/// The fewest and the most rows in a block.
const BLOCK_ROWS: [usize; 2] = [1 << 12, 1 << 16];

/// A row's number within its block.
pub type LocalRow = u16;

/// The division of some rows into blocks.
#[derive(Clone, Copy)]
pub struct Blocks {
    rows: usize,
    shift: u32,
}

impl Blocks {
    /// Blocks as large as they can be while each thread gets a few.
    pub fn new(rows: usize, threads: usize) -> Self {
        let share = if threads == 1 { rows } else { rows / (4 * threads) };
        Self { rows, shift: share.next_power_of_two().clamp(BLOCK_ROWS[0], BLOCK_ROWS[1]).ilog2() }
    }

    pub fn count(self) -> usize {
        self.rows.div_ceil(self.rows_each())
    }

    /// The rows in every block but the last.
    pub fn rows_each(self) -> usize {
        1 << self.shift
    }

    pub fn rows_of(self, block: usize) -> Range<usize> {
        block << self.shift..self.rows.min((block + 1) << self.shift)
    }

    /// A row's block, and its number there.
    #[inline(always)]
    pub fn locate(self, row: u32) -> (usize, usize) {
        (row as usize >> self.shift, row as usize & (self.rows_each() - 1))
    }
}
