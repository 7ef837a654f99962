//! How much the trees make of each column.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::Model;
use crate::{Error, Result};

/// A measure over the splits on a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Importance {
    /// `weight`: how many there are.
    Weight,
    /// `gain`: the mean loss that they saved.
    Gain,
    /// `cover`: the mean weight of the rows that came to them.
    Cover,
    /// `total_gain`.
    TotalGain,
    /// `total_cover`.
    TotalCover,
}

impl FromStr for Importance {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "weight" => Ok(Self::Weight),
            "gain" => Ok(Self::Gain),
            "cover" => Ok(Self::Cover),
            "total_gain" => Ok(Self::TotalGain),
            "total_cover" => Ok(Self::TotalCover),
            _ => Err(Error::parameter(
                "importance_type",
                format!("{name:?} is none of weight, gain, cover, total_gain and total_cover"),
            )),
        }
    }
}

impl Model {
    /// Each column that a split tests, in order, with its importance over all rounds.
    pub fn importance(&self, kind: Importance) -> Vec<(usize, f64)> {
        let mut columns: BTreeMap<usize, (f64, f64)> = BTreeMap::new();
        for member in self.members() {
            for (at, split) in member.tree.splits() {
                let (count, total) = columns.entry(split.feature as usize).or_default();
                *count += 1.0;
                *total += match kind {
                    Importance::Weight => 1.0,
                    Importance::Gain | Importance::TotalGain => split.gain,
                    Importance::Cover | Importance::TotalCover => member.tree.nodes[at].cover,
                };
            }
        }
        let mean = matches!(kind, Importance::Gain | Importance::Cover);
        columns
            .into_iter()
            .map(|(at, (count, total))| (at, if mean { total / count } else { total }))
            .collect()
    }
}
