//! The feature, or the band, that a bin belongs to.

/// Finds which of some consecutive ranges holds a number, in constant time for ranges of like size.
pub struct Owners {
    starts: Vec<u32>,
    /// The range that holds each multiple of `1 << shift`.
    coarse: Vec<u32>,
    shift: u32,
}

impl Owners {
    /// Range `i` is `starts[i]..starts[i + 1]`, and the first starts at 0.
    pub fn new(starts: Vec<u32>) -> Self {
        let end = starts[starts.len() - 1];
        let shift = (end as usize / (16 * starts.len())).max(1).ilog2();
        let coarse =
            (0..end).step_by(1 << shift).map(|at| starts.partition_point(|&start| start <= at) as u32 - 1);
        Self { coarse: coarse.collect(), starts, shift }
    }

    #[inline(always)]
    pub fn of(&self, number: u32) -> usize {
        let mut owner = self.coarse[(number >> self.shift) as usize] as usize;
        while self.starts[owner + 1] <= number {
            owner += 1;
        }
        owner
    }

    /// Where a range starts.
    #[inline(always)]
    pub fn start(&self, owner: usize) -> u32 {
        self.starts[owner]
    }
}
