//! Histograms of dense rows.
//!
//! A band is the lanes in one 8-byte word of the row. A tile of rows is copied out word by word, and then
//! added a few lanes at a time, so that the cells being added to stay in the first-level cache.

use std::collections::BTreeMap;

use clboost_core::data::{Cuts, DenseLayout, Field};
use clboost_core::train::grow::Sums;
use multiversion::multiversion;

use super::band::{Band, MOST_CELLS, Member, Table};
use super::source::{Request, Stage, TILE};
use crate::train::memory::{prefetch, room};

type Word = [u8; 8];

/// The words that are copied out together: a cache line.
pub const STRIP_WORDS: usize = 8;

/// The distance between the copies of two words. It is no power of two, or they would evict each other.
const WORD_STRIDE: usize = TILE + 8;

/// The lanes that are added in one pass over a tile.
const PASS_LANES: usize = 4;

/// The rows that a pass adds between two requests for later rows.
const BEAT: usize = 24;

/// The rows that are copied together.
const COPY_BATCH: usize = 128;

/// The values of a byte lane.
const BYTE_VALUES: usize = 256;

/// The cells after a feature's bins, for the symbols of missing values and of strangers.
const SPARE_CELLS: usize = 2;

/// One lane, and the features in it.
struct Lane {
    /// Its first byte in the word.
    byte: usize,
    /// The cell of its value 0: a lone feature's first, or else one beyond the band's own.
    base: usize,
    /// From the highest bits to the lowest.
    fields: Vec<(Field, Member)>,
}

impl Lane {
    fn is_packed(&self) -> bool {
        self.fields[0].0.shift > 0
    }

    /// The greatest value that has a cell.
    fn top(&self) -> usize {
        self.fields[0].1.bins as usize + SPARE_CELLS - 1
    }
}

/// The lanes of one band: all bytes, or all 16-bit.
struct Group {
    word: usize,
    wide: bool,
    lanes: Vec<Lane>,
    /// The cells in a table's plane: the band's own, the packed lanes', and room for any byte after them.
    stride: usize,
}

/// The lanes of every band.
pub struct Lanes {
    groups: Vec<Group>,
    row_words: usize,
}

impl Lanes {
    pub fn new(cuts: &Cuts, layout: &DenseLayout) -> (Self, Vec<Band>) {
        let mut words: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for feature in (0..cuts.features()).filter(|&feature| !cuts.bins(feature).is_empty()) {
            words.entry(layout.fields[feature].byte as usize / size_of::<Word>()).or_default().push(feature);
        }
        let (mut groups, mut bands) = (Vec::new(), Vec::new());
        for (word, features) in words {
            let cells: usize = features.iter().map(|&feature| cuts.bins(feature).len() + SPARE_CELLS).sum();
            for features in features.chunks(if cells <= MOST_CELLS { features.len() } else { 1 }) {
                let (group, band) = Group::new(word, features, cuts, layout);
                groups.push(group);
                bands.push(band);
            }
        }
        (Self { groups, row_words: layout.stride() / size_of::<Word>() }, bands)
    }

    /// The lanes that hold features, in all bands together.
    pub fn count(&self) -> usize {
        self.groups.iter().map(|group| group.lanes.len()).sum()
    }

    /// The cells in a plane of a band's table.
    pub fn stride(&self, band: usize) -> usize {
        self.groups[band].stride
    }

    /// Adds the rows to the tables of at most [`STRIP_WORDS`] bands.
    pub fn fill(&self, bytes: &[u8], request: Request<'_>, tables: &mut [Table], stage: &mut Stage) {
        fill(self, bytes.as_chunks().0, request, tables, stage);
    }
}

impl Group {
    fn new(word: usize, features: &[usize], cuts: &Cuts, layout: &DenseLayout) -> (Self, Band) {
        let mut band = Band { density: features.len() as f32, ..Band::default() };
        let mut bytes: BTreeMap<usize, Vec<(Field, Member)>> = BTreeMap::new();
        for &feature in features {
            let (field, member) =
                (layout.fields[feature], band.push(feature, cuts.bins(feature).len(), SPARE_CELLS));
            bytes.entry(field.byte as usize % size_of::<Word>()).or_default().push((field, member));
        }
        let (mut lanes, mut end) = (Vec::new(), band.cells());
        for (byte, mut fields) in bytes {
            fields.sort_by_key(|(field, _)| std::cmp::Reverse(field.shift));
            let mut lane = Lane { byte, base: fields[0].1.start as usize, fields };
            if lane.is_packed() {
                lane.base = end;
                end += BYTE_VALUES;
            }
            lanes.push(lane);
        }
        (Self { word, wide: layout.fields[features[0]].is_wide(), lanes, stride: end + BYTE_VALUES }, band)
    }
}

#[multiversion(targets = "simd")]
fn fill(lanes: &Lanes, page: &[Word], request: Request<'_>, tables: &mut [Table], stage: &mut Stage) {
    let Request { gradients, tree, bands, mut rows, features } = request;
    let groups = &lanes.groups[bands];
    let wanted: Vec<Vec<&Lane>> = (groups.iter().map(|group| group.lanes.iter()))
        .map(|lanes| {
            lanes.filter(|lane| lane.fields.iter().any(|(_, member)| features.has(member.feature))).collect()
        })
        .collect();
    let places: Vec<usize> = groups.iter().map(|group| group.word).collect();
    let staged = room(&mut stage.words, groups.len() * WORD_STRIDE);
    let planes = gradients.grove.planes();

    let passes: usize = planes * wanted.iter().map(|lanes| lanes.len().div_ceil(PASS_LANES)).sum::<usize>();
    let ahead = Ahead {
        page,
        row_words: lanes.row_words,
        ends: [places[0], places[places.len() - 1]],
        pairs: gradients.of_output(tree, 0).0,
        rows: &[],
        pace: BEAT.div_ceil(passes.max(1)),
    };
    rows.take(TILE, &mut stage.next);
    while passes > 0 && !stage.next.is_empty() {
        std::mem::swap(&mut stage.tile, &mut stage.next);
        let (tile, next) = (stage.tile.as_slice(), rows.take(TILE, &mut stage.next));
        copy_words(page, lanes.row_words, &places, tile, staged);
        let mut ahead = Ahead { rows: next, ..ahead };
        if next.is_empty() && ahead.ends[1] + STRIP_WORDS < lanes.row_words {
            // What comes next is most likely the next strip.
            (ahead.rows, ahead.ends) = (tile, [ahead.ends[1] + STRIP_WORDS; 2]);
        }
        for plane in 0..planes {
            let sums = gradients.gather(tree, plane, tile, &mut stage.gradients);
            for (band, table) in tables.iter_mut().enumerate() {
                let words = &staged[band * WORD_STRIDE..][..tile.len()];
                for pass in wanted[band].chunks(PASS_LANES) {
                    let add = match (groups[band].wide, pass.len()) {
                        (false, 1) => add::<1, false>,
                        (false, 2) => add::<2, false>,
                        (false, 3) => add::<3, false>,
                        (false, _) => add::<4, false>,
                        (true, 1) => add::<1, true>,
                        (true, 2) => add::<2, true>,
                        (true, 3) => add::<3, true>,
                        (true, _) => add::<4, true>,
                    };
                    add(pass, words, sums, table.plane_mut(plane), &mut ahead);
                }
            }
        }
        for (band, table) in tables.iter_mut().enumerate().filter(|(_, table)| table.marking) {
            let words = &staged[band * WORD_STRIDE..][..tile.len()];
            mark(groups[band].wide, &wanted[band], words, table);
        }
    }
    for (lanes, table) in wanted.iter().zip(tables) {
        for lane in lanes.iter().filter(|lane| lane.is_packed()) {
            (0..planes).for_each(|plane| unpack(lane, table.plane_mut(plane)));
            if table.marking {
                table.mark(lane.fields.iter().flat_map(|(_, member)| member.cells()));
            }
        }
    }
}

/// The rows that will be added next. Asking for a few now and then, while others are being added, lets
/// memory and arithmetic work at once.
#[derive(Clone, Copy)]
struct Ahead<'a> {
    page: &'a [Word],
    row_words: usize,
    /// The first and the last word that is wanted of each row.
    ends: [usize; 2],
    pairs: &'a [[f32; 2]],
    rows: &'a [u32],
    /// The rows to ask for at each beat.
    pace: usize,
}

impl Ahead<'_> {
    #[inline(always)]
    fn beat(&mut self) {
        let now;
        (now, self.rows) = self.rows.split_at(self.pace.min(self.rows.len()));
        for row in now.iter().map(|&row| row as usize) {
            self.ends.into_iter().for_each(|word| prefetch(self.page, row * self.row_words + word));
            prefetch(self.pairs, row);
        }
    }
}

/// Copies the words at `places` of each row, one place after another.
#[inline(never)]
fn copy_words(page: &[Word], row_words: usize, places: &[usize], tile: &[u32], staged: &mut [Word]) {
    // The first word brings a batch of rows into the first-level cache, where the others find them.
    for (batch, rows) in tile.chunks(COPY_BATCH).enumerate() {
        for (copy, &place) in staged.chunks_exact_mut(WORD_STRIDE).zip(places) {
            let (copy, page) = (&mut copy[batch * COPY_BATCH..], &page[place..]);
            copy.iter_mut().zip(rows).for_each(|(copy, &row)| *copy = page[row as usize * row_words]);
        }
    }
}

/// A lane's value in a word.
#[inline(always)]
fn value<const WIDE: bool>(word: &Word, byte: usize, top: usize) -> usize {
    if WIDE {
        usize::from(u16::from_le_bytes(word.as_chunks().0[byte / 2 % 4])).min(top)
    } else {
        usize::from(word[byte % 8])
    }
}

/// The innermost loop of training: adds `N` lanes of a tile.
fn add<const N: usize, const WIDE: bool>(
    lanes: &[&Lane],
    words: &[Word],
    sums: &[Sums],
    cells: &mut [Sums],
    ahead: &mut Ahead<'_>,
) {
    let lanes: [&Lane; N] = std::array::from_fn(|lane| lanes[lane]);
    let tops = lanes.map(|lane| if WIDE { lane.top() } else { BYTE_VALUES - 1 });
    assert!(lanes.iter().zip(tops).all(|(lane, top)| lane.base + top < cells.len()));
    let first = cells.as_mut_ptr();
    let (bytes, bases) = (lanes.map(|lane| lane.byte), lanes.map(|lane| first.wrapping_add(lane.base)));
    for (words, sums) in words.chunks(BEAT).zip(sums.chunks(BEAT)) {
        ahead.beat();
        for (word, &sums) in words.iter().zip(sums) {
            for lane in 0..N {
                // SAFETY: a value is at most its lane's top, whose cell was checked to lie in `cells`.
                unsafe { *bases[lane].add(value::<WIDE>(word, bytes[lane], tops[lane])) += sums };
            }
        }
    }
}

#[inline(always)]
fn mark(wide: bool, lanes: &[&Lane], words: &[Word], table: &mut Table) {
    for lane in lanes.iter().filter(|lane| !lane.is_packed()) {
        let (byte, base, top) = (lane.byte, lane.base, lane.top());
        if wide {
            table.mark(words.iter().map(|word| base + value::<true>(word, byte, top)));
        } else {
            table.mark(words.iter().map(|word| base + value::<false>(word, byte, top)));
        }
    }
}

/// Turns the histogram of a packed lane into those of its features, and clears it.
///
/// The highest field's bins are the sums of consecutive runs of values. Adding those runs together then
/// leaves the histogram of the lower fields, at most half as long.
#[inline(always)]
fn unpack(lane: &Lane, cells: &mut [Sums]) {
    let (features, values) = cells.split_at_mut(lane.base);
    let values = &mut values[..BYTE_VALUES];
    for (field, member) in &lane.fields {
        let run = 1 << field.shift;
        let runs = &mut values[..run * (usize::from(field.mask) + 1)];
        for (bin, run) in features[member.cells()].iter_mut().zip(runs.chunks_exact(run)) {
            *bin = run.iter().fold(Sums::default(), |sum, &value| sum + value);
        }
        let (first, others) = runs.split_at_mut(run);
        for other in others.chunks_exact(run) {
            first.iter_mut().zip(other).for_each(|(sum, &value)| *sum += value);
        }
    }
    values.fill(Sums::default());
}
