//! Sending some rows of a block left and right.

use clboost_core::train::grow::BinNode;
use multiversion::multiversion;

use super::blocks::LocalRow;
use super::column::Columns;
use super::memory::room;

/// The time that one test of one row takes, in nanoseconds.
pub const ROW_COST: usize = 1;

/// A node's test, with what it takes to apply it to one block.
#[derive(Clone, Copy)]
pub struct Test<'a> {
    pub columns: &'a Columns,
    pub block: usize,
    pub node: &'a BinNode,
    pub categories: &'a [u32],
}

/// The scratch memory for applying tests.
#[derive(Default)]
pub struct Sorter {
    sides: Vec<u16>,
    spread: Vec<u16>,
    right: Vec<LocalRow>,
}

impl Sorter {
    /// For each row, 1 if it goes right and 0 if it goes left.
    pub fn sides(&mut self, test: Test<'_>, rows: &[LocalRow]) -> &[u16] {
        let sides = room(&mut self.sides, rows.len());
        decide(test, rows, sides, &mut self.spread);
        sides
    }

    /// Moves the rows that go left to the front, and counts them. Both sides keep their order.
    pub fn sort(&mut self, test: Test<'_>, rows: &mut [LocalRow]) -> usize {
        self.sides(test, rows);
        separate(rows, &self.sides[..rows.len()], &mut self.right)
    }
}

#[multiversion(targets = "simd")]
fn decide(test: Test<'_>, rows: &[LocalRow], sides: &mut [u16], spread: &mut Vec<u16>) {
    let Test { columns, block, node, categories } = test;
    let (cuts, feature) = (&columns.page.cuts, node.feature as usize);
    columns.read(feature, block, rows, sides, spread);

    let missing = cuts.bins(feature).len() as u16;
    let default = u16::from(node.default_left == 0);
    if cuts.is_categorical(feature) {
        let set = &categories[node.bin as usize..];
        for side in sides {
            let word = set.get(usize::from(*side / 32)).copied().unwrap_or(0);
            let member = (word >> (*side % 32)) as u16 & u16::from(*side < missing);
            *side = if *side == missing { default } else { member };
        }
    } else {
        let first_right = node.bin.min(missing.into()) as u16;
        for side in sides {
            *side = if *side == missing { default } else { u16::from(*side >= first_right) };
        }
    }
}

/// Moves the rows whose side is 0 to the front, in order, and counts them.
pub fn separate(rows: &mut [LocalRow], sides: &[u16], spare: &mut Vec<LocalRow>) -> usize {
    let spare = room(spare, rows.len());
    let [mut left, mut right] = separate_vectors(rows, sides, spare);
    for (at, &side) in sides.iter().enumerate().skip(left + right) {
        let row = rows[at];
        (rows[left], spare[right]) = (row, row);
        left += usize::from(1 - side);
        right += usize::from(side);
    }
    rows[left..].copy_from_slice(&spare[..right]);
    left
}

/// Starts [`separate`] with the processor's instruction for it, if it has one, and returns how many rows
/// went to the front of `rows` and how many to `spare`.
#[multiversion(targets("x86_64+avx512bw+avx512vbmi2+popcnt"))]
fn separate_vectors(rows: &mut [LocalRow], sides: &[u16], spare: &mut [LocalRow]) -> [usize; 2] {
    multiversion::target::match_target! {
        "x86_64+avx512bw+avx512vbmi2" => {
            use std::arch::x86_64::{
                _mm512_loadu_epi16, _mm512_maskz_compress_epi16, _mm512_storeu_epi16, _mm512_test_epi16_mask,
            };

            let (mut left, mut right) = (0, 0);
            for sides in sides.as_chunks::<32>().0 {
                // SAFETY: this version runs only on processors with these instructions, and each pointer is to
                // a slice of one vector.
                let mask = unsafe {
                    let sides = _mm512_loadu_epi16(sides.as_ptr().cast());
                    let mask = _mm512_test_epi16_mask(sides, sides);
                    let vector = _mm512_loadu_epi16(rows[left + right..][..32].as_ptr().cast());
                    // The zeros after the left rows cover only rows that have been read.
                    for (to, mask) in [(&mut rows[left..][..32], !mask), (&mut spare[right..][..32], mask)] {
                        _mm512_storeu_epi16(to.as_mut_ptr().cast(), _mm512_maskz_compress_epi16(mask, vector));
                    }
                    mask
                };
                left += mask.count_zeros() as usize;
                right += mask.count_ones() as usize;
            }
            [left, right]
        },
        _ => {
            let _ = (rows, sides, spare);
            [0, 0]
        },
    }
}
