//! A page's features as kernels see them, and its bins cut into strips that fit local memory.

use bytemuck::{Pod, Zeroable};
use clboost_core::data::{Cuts, DenseLayout, LANES_PER_PIECE, Layout, PIECE_BYTES};

use super::shape::Shape;

/// Each window costs a pass over the rows. With more than these, global atomics are quicker.
const MOST_DENSE_WINDOWS: usize = 16;
const MOST_SPARSE_WINDOWS: usize = 4;

/// `Feature` of board.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Feature {
    first_bin: u32,
    place: u32,
    bins: u16,
    bits: u8,
    categorical: u8,
    direction: f32,
}

/// `directions` is empty if no feature is monotone.
pub fn features(cuts: &Cuts, layout: &Layout, directions: &[f32]) -> Vec<Feature> {
    let describe = |feature: usize| {
        let (place, bits) = match layout {
            Layout::Dense(dense) => {
                let field = dense.fields[feature];
                (8 * field.byte + u32::from(field.shift), field.mask.count_ones() as u8)
            }
            Layout::Sparse => ((cuts.total_bins() + feature) as u32, 0),
        };
        Feature {
            first_bin: cuts.offsets()[feature],
            place,
            bins: cuts.bins(feature).len() as u16,
            bits,
            categorical: cuts.is_categorical(feature).into(),
            direction: directions.get(feature).copied().unwrap_or(0.0),
        }
    };
    (0..cuts.features()).map(describe).collect()
}

const NARROW: u32 = 0;
const WIDE: u32 = 1;
const DIRECT: u32 = 2;

/// `Strip` of counters.cl.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Strip {
    kind: u32,
    piece: u32,
    pieces: u32,
    first: u32,
    length: u32,
    lanes: u32,
    used_lanes: u32,
}

/// `Member` of counters.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Member {
    first_bin: u32,
    bins: u16,
    lane: u8,
    shift: u8,
    mask: u32,
}

/// The strips of a page, with the tables that they point into.
#[derive(Default)]
pub struct Strips {
    pub strips: Vec<Strip>,
    pub first_members: Vec<u32>,
    pub members: Vec<Member>,
}

impl Strips {
    pub fn of(cuts: &Cuts, layout: &Layout, shape: &Shape) -> Self {
        let mut all = Self::default();
        match layout {
            Layout::Dense(dense) => all.add_dense(cuts, dense, shape),
            Layout::Sparse => {
                all.add_windows(Strip::default(), cuts.total_bins(), shape.local_bins(), MOST_SPARSE_WINDOWS);
            }
        }
        all
    }

    /// Whether every strip fits local memory.
    pub fn are_local(&self) -> bool {
        self.strips.iter().all(|strip| strip.kind != DIRECT)
    }

    fn add_dense(&mut self, cuts: &Cuts, layout: &DenseLayout, shape: &Shape) {
        let mut by_byte = vec![Vec::new(); layout.stride()];
        for (feature, field) in layout.fields.iter().enumerate() {
            by_byte[field.byte as usize].push(feature);
        }
        let (narrow, wide) = by_byte.split_at(layout.wide_start());
        for (index, lanes) in narrow.chunks(shape.lanes).enumerate() {
            let (piece, pieces) =
                ((index * shape.lanes / PIECE_BYTES) as u32, (lanes.len() / PIECE_BYTES) as u32);
            let strip = self.add_lanes(lanes.iter(), cuts, layout);
            self.strips.push(Strip { kind: NARROW, piece, pieces, length: 256, ..strip });
        }
        for (index, bytes) in wide.chunks(PIECE_BYTES).enumerate() {
            let strip = self.add_lanes(bytes.iter().step_by(2), cuts, layout);
            let (piece, used) = (narrow.len() / PIECE_BYTES + index, bytes.iter().flatten());
            let strip =
                Strip { piece: piece as u32, pieces: 1, used_lanes: used.clone().count() as u32, ..strip };
            let bins = used.map(|&feature| cuts.bins(feature).len()).max().unwrap_or(0);
            self.add_windows(strip, bins, shape.local_bins() / LANES_PER_PIECE[1], MOST_DENSE_WINDOWS);
        }
    }

    /// Lists the features of each of these lanes, and returns a strip that points at them.
    fn add_lanes<'a>(
        &mut self,
        lanes: impl Iterator<Item = &'a Vec<usize>>,
        cuts: &Cuts,
        layout: &DenseLayout,
    ) -> Strip {
        let start = self.first_members.len();
        for (lane, features) in lanes.enumerate() {
            self.first_members.push(self.members.len() as u32);
            self.members.extend(features.iter().map(|&feature| Member {
                first_bin: cuts.offsets()[feature],
                bins: cuts.bins(feature).len() as u16,
                lane: lane as u8,
                shift: layout.fields[feature].shift as u8,
                mask: layout.fields[feature].mask.into(),
            }));
        }
        let used_lanes = (self.first_members.len() - start) as u32;
        self.first_members.push(self.members.len() as u32);
        Strip { lanes: start as u32, used_lanes, ..Strip::default() }
    }

    fn add_windows(&mut self, strip: Strip, bins: usize, window: usize, most: usize) {
        if bins > most * window {
            self.strips.push(Strip { kind: DIRECT, length: bins as u32, ..strip });
            return;
        }
        // There is always a strip, since the histogram kernel also records the segments.
        for first in (0..bins.max(1)).step_by(window) {
            self.strips.push(Strip {
                kind: WIDE,
                first: first as u32,
                length: window.min(bins - first) as u32,
                ..strip
            });
        }
    }
}
