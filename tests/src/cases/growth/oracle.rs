//! Histograms, splits and partitions, done in the slowest and plainest way.

use clboost_core::train::grow::{BinNode, Choice, Grove, Sums};

use super::table::Table;

/// A node's best split.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub choice: Choice,
    pub left: Vec<Sums>,
    /// The categories that go right, rising.
    pub right: Vec<usize>,
}

/// One tree's view of some rows.
pub struct Oracle<'a> {
    pub table: &'a Table,
    pub grove: &'a Grove,
    pub tree: usize,
    /// By row and then output.
    pub gradients: &'a [[f32; 2]],
}

fn add(sums: &[Sums], terms: &[Sums]) -> Vec<Sums> {
    sums.iter().zip(terms).map(|(&sum, &term)| sum + term).collect()
}

fn subtract(sums: &[Sums], terms: &[Sums]) -> Vec<Sums> {
    sums.iter().zip(terms).map(|(&sum, &term)| sum - term).collect()
}

impl Oracle<'_> {
    fn zero(&self) -> Vec<Sums> {
        vec![Sums::default(); self.grove.planes()]
    }

    /// What a row adds to each plane.
    fn of_row(&self, row: usize) -> Vec<Sums> {
        let (grove, outputs) = (self.grove, self.gradients.len() / self.table.rows.len());
        let pairs = &self.gradients[row * outputs + grove.first_output + self.tree * grove.width..];
        let fixed = grove.rules_of(self.tree).iter().zip(pairs);
        let mut sums: Vec<_> = fixed.map(|(rules, &pair)| Sums::of_row(pair, rules.factors)).collect();
        let is_idle = sums.iter().all(|&sums| sums == Sums::default());
        sums.resize(grove.planes(), if is_idle { Sums::default() } else { Sums::ONE_ROW });
        sums
    }

    pub fn total(&self, rows: &[usize]) -> Vec<Sums> {
        rows.iter().fold(self.zero(), |total, &row| add(&total, &self.of_row(row)))
    }

    /// By plane and then bin.
    pub fn histogram(&self, rows: &[usize]) -> Vec<Sums> {
        let cuts = &self.table.cuts;
        let mut histogram = vec![Sums::default(); self.grove.planes() * cuts.total_bins()];
        for &row in rows {
            for (plane, sums) in self.of_row(row).into_iter().enumerate() {
                for &(feature, symbol) in &self.table.rows[row] {
                    if let Some(bin) = cuts.bins(feature).nth(symbol) {
                        histogram[plane * cuts.total_bins() + bin] += sums;
                    }
                }
            }
        }
        histogram
    }

    /// The first of the splits with the highest score, on the features that are `allowed`.
    pub fn best(
        &self,
        rows: &[usize],
        bounds: &[[f32; 2]],
        allowed: impl Fn(usize) -> bool,
    ) -> Option<Split> {
        let (cuts, histogram, total) = (&self.table.cuts, self.histogram(rows), self.total(rows));
        let mut best: Option<Split> = None;
        for feature in self.table.features().filter(|&feature| allowed(feature)) {
            let of_bin = |bin| histogram[bin..].iter().step_by(cuts.total_bins()).copied().collect();
            let bins: Vec<Vec<Sums>> = cuts.bins(feature).map(of_bin).collect();
            let mut consider = |left: &[Sums], bin: usize, default_left: bool, right: &[usize]| {
                let score = self.grove.score(self.tree, feature, &total, left, bounds);
                if score > best.as_ref().map_or(f32::NEG_INFINITY, |best| best.choice.score) {
                    let (feature, bin, default_left) = (feature as u32, bin as u32, default_left.into());
                    let mut right = right.to_vec();
                    right.sort_unstable();
                    best = Some(Split {
                        choice: Choice { score, feature, bin, default_left },
                        left: left.to_vec(),
                        right,
                    });
                }
            };
            let present = bins.iter().fold(self.zero(), |present, bin| add(&present, bin));
            if !cuts.is_categorical(feature) {
                self.numeric(&bins, &subtract(&total, &present), &mut consider);
            } else if bins.len() < self.grove.max_cat_to_onehot as usize {
                for (code, bin) in bins.iter().enumerate() {
                    consider(&subtract(&total, bin), 0, true, &[code]);
                    consider(&subtract(&present, bin), 0, false, &[code]);
                }
            } else {
                self.sorted(&bins, &total, &mut consider);
            }
        }
        best
    }

    fn numeric(
        &self,
        bins: &[Vec<Sums>],
        missing: &[Sums],
        consider: &mut impl FnMut(&[Sums], usize, bool, &[usize]),
    ) {
        let mut below = vec![self.zero()];
        bins.iter().enumerate().for_each(|(bin, sums)| below.push(add(&below[bin], sums)));
        (1..bins.len()).for_each(|bin| consider(&below[bin], bin, false, &[]));
        if missing != self.zero() {
            (0..bins.len()).rev().for_each(|bin| consider(&add(&below[bin], missing), bin, true, &[]));
        }
    }

    fn sorted(
        &self,
        bins: &[Vec<Sums>],
        total: &[Sums],
        consider: &mut impl FnMut(&[Sums], usize, bool, &[usize]),
    ) {
        let keys: Vec<f32> = bins.iter().map(|bin| self.grove.category_key(self.tree, total, bin)).collect();
        let mut order: Vec<usize> = (0..bins.len()).collect();
        order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
        let sum = |codes: &[usize]| codes.iter().fold(self.zero(), |sum, &code| add(&sum, &bins[code]));
        let counts = 1..bins.len().min(self.grove.max_cat_threshold as usize);
        for count in counts.clone() {
            consider(&subtract(total, &sum(&order[..count])), 0, true, &order[..count]);
        }
        for count in counts {
            let (right, left) = order.split_at(bins.len() - count);
            consider(&sum(left), 0, false, right);
        }
    }
}

/// Whether bit `index` of a set is 1.
pub fn has(words: &[u32], index: usize) -> bool {
    words[index / 32] & 1 << (index % 32) != 0
}

/// The set of these numbers, with room for all below `bound`.
pub fn set_of(members: impl IntoIterator<Item = usize>, bound: usize) -> Vec<u32> {
    let mut words = vec![0; bound.div_ceil(32)];
    members.into_iter().for_each(|member| words[member / 32] |= 1 << (member % 32));
    words
}

/// The rows that go left, and those that go right.
pub fn partition(table: &Table, rows: &[usize], test: &BinNode, categories: &[u32]) -> [Vec<usize>; 2] {
    let feature = test.feature as usize;
    let goes_left = |&row: &usize| match table.symbol(row, feature) {
        None => test.default_left == 1,
        Some(symbol) if symbol > table.cuts.bins(feature).len() => true,
        Some(code) if table.cuts.is_categorical(feature) => !has(&categories[test.bin as usize..], code),
        Some(bin) => bin < test.bin as usize,
    };
    rows.iter().copied().partition::<Vec<_>, _>(goes_left).into()
}
