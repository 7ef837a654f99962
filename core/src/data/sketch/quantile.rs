//! From a column's weighted values to the lower bounds of its bins, in integer arithmetic.

use crate::data::Key;

/// A column's distinct values in rising order, each with its mass. The masses add up to less than 2^63.
#[derive(Debug, Default)]
pub(super) struct Distribution(Vec<(Key, u64)>);

impl Distribution {
    /// The distribution of these rising keys.
    pub(super) fn of(keys: &[Key], masses: impl Iterator<Item = u64>) -> Self {
        let mut values = Vec::with_capacity(keys.len() + 2);
        for (&key, mass) in keys.iter().zip(masses) {
            match values.last_mut() {
                Some((last, sum)) if *last == key => *sum += mass,
                _ => values.push((key, mass)),
            }
        }
        Self(values)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Marks that the column goes on to these values, though the sample may not. Rare values beyond a
    /// common one, such as a few amounts among zeros, can then be split from it.
    pub(super) fn extend_to(&mut self, lowest: Key, highest: Key) {
        if self.0.first().is_none_or(|&(first, _)| lowest < first) {
            self.0.insert(0, (lowest, 0));
        }
        let last = self.0[self.len() - 1].0;
        if last < highest {
            // A threshold is no subnormal number needlessly, since another reader may flush it.
            let next = if last == 0 { f32::MIN_POSITIVE.to_bits() as Key } else { last + 1 };
            self.0.push((next.min(highest), 0));
        }
    }

    /// The least value of each of at most `bins` bins.
    ///
    /// A value with more than a bin's share of the mass is *heavy*, and gets one bin. The runs of light
    /// values between them share the other bins by mass.
    pub(super) fn bounds(&self, bins: usize) -> Vec<Key> {
        let values = &self.0[..];
        if values.len() <= bins {
            return values.iter().map(|&(key, _)| key).collect();
        }
        let (share, light_mass, light_bins) = self.share(bins);
        let runs: Vec<_> = values.chunk_by(|a, b| a.1 <= share && b.1 <= share).collect();
        let light_runs = (runs.len() - (bins - light_bins)) as u128;
        let for_each_run = u128::from(light_runs <= light_bins as u128);
        let spare = light_bins as u128 - for_each_run * light_runs;
        let dealt = |mass: u128| (2 * mass * spare + light_mass) / (2 * light_mass).max(1);

        let mut bounds = Vec::with_capacity(bins);
        let mut mass_before = 0;
        for run in runs {
            if run[0].1 > share {
                bounds.push(run[0].0);
                continue;
            }
            let mass = u128::from(run.iter().map(|&(_, mass)| mass).sum::<u64>());
            divide(run, mass, for_each_run + dealt(mass_before + mass) - dealt(mass_before), &mut bounds);
            mass_before += mass;
        }
        bounds
    }

    /// The mass above which a value is heavy, the mass of all light values, and the bins left to them.
    fn share(&self, bins: usize) -> (u64, u128, usize) {
        let (mut share, mut known_heavy) = (u64::MAX, None);
        loop {
            let (mut light_mass, mut heavy) = (0, 0);
            for &(_, mass) in &self.0 {
                light_mass += if mass <= share { mass } else { 0 };
                heavy += usize::from(mass > share);
            }
            if known_heavy.replace(heavy) == Some(heavy) {
                return (share, light_mass.into(), bins - heavy);
            }
            // Fewer values than there are bins can pass this share, so at least one bin stays.
            share = light_mass / (bins - heavy) as u64;
        }
    }
}

/// Divides a run of this mass into at most `parts` equal parts. A value belongs where its middle falls.
fn divide(run: &[(Key, u64)], mass: u128, parts: u128, bounds: &mut Vec<Key>) {
    let (mut before, mut opened) = (0, 0);
    for &(key, own) in run {
        let middle = u128::from(2 * before + own) * parts;
        let reaches = |part: u128| part < parts && middle >= 2 * mass * part;
        if reaches(opened) {
            bounds.push(key);
            opened += 1;
            while mass > 0 && reaches(opened) {
                opened += 1;
            }
        }
        before += own;
    }
}
