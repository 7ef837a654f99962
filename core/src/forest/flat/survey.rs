//! Collecting what the trees ask of each feature, and choosing the slots that answer it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::order::Edge;
use super::{FlatForest, SlotKind, Slots};
use crate::forest::{CATEGORY_LIMIT, LIGHTGBM_ZERO, MissingKind, Split, Test};
use crate::{Error, Result};

/// The thresholds that a key of one byte can count.
const NARROW_CAPACITY: usize = 255;

/// Where a numeric split sends missing values. Splits share a slot only if they agree on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Missing {
    Left,
    Right,
    LikeZero,
    LeftWithZero,
    RightWithZero,
}

/// A distinct numeric split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Question {
    feature: u32,
    missing: Missing,
    edge: Edge,
    id: u32,
}

/// The questions of the trees seen so far.
pub(super) struct Survey {
    lightgbm: bool,
    ids: FxHashMap<(u32, Missing, u64), u32>,
    questions: Vec<Question>,
    /// For each categorical feature, the union of its splits' sets.
    sets: BTreeMap<u32, Vec<u32>>,
    linear_features: BTreeSet<u32>,
}

/// The keys of a categorical feature. Key 0 is a missing value; codes in no set lie between the others.
pub(super) struct Codes {
    edges: Vec<Edge>,
    /// Each code that is in some set, in rising order, with its key.
    keys: Vec<(u32, u32)>,
    pub slot: u32,
}

/// The slots, and where each question is answered.
pub(super) struct Answers {
    pub slots: Slots,
    pub slot_bits: u32,
    /// The [`super::FlatNode::test`] of each question.
    pub tests: Vec<u32>,
    pub codes: BTreeMap<u32, Codes>,
    /// The [`SlotKind::HighWord`] of each feature of a linear leaf.
    pub words: BTreeMap<u32, u32>,
}

/// What needs slots of its own.
enum Need<'a> {
    Ranks(&'a [Question]),
    Codes(Codes),
    Words,
}

impl Survey {
    pub fn new(lightgbm: bool) -> Self {
        let (ids, questions, sets, linear_features) = Default::default();
        Self { lightgbm, ids, questions, sets, linear_features }
    }

    /// Notes a split of a tree with these category words. A numeric split gets an index into
    /// [`Answers::tests`].
    pub fn ask(&mut self, split: &Split, category_words: &[u32]) -> Option<u32> {
        let side = |left, right| if split.default_left { left } else { right };
        let (limit, missing) = match split.test {
            Test::Below(limit) => (limit.into(), side(Missing::Left, Missing::Right)),
            Test::AtMost(limit, MissingKind::Nan) => (limit, side(Missing::Left, Missing::Right)),
            Test::AtMost(limit, MissingKind::None) => (limit, Missing::LikeZero),
            Test::AtMost(limit, MissingKind::Zero) => {
                (limit, side(Missing::LeftWithZero, Missing::RightWithZero))
            }
            Test::RightIfAmong(ref set) | Test::LeftIfAmong(ref set) => {
                let union = self.sets.entry(split.feature).or_default();
                union.resize(union.len().max(set.len()), 0);
                let words = &category_words[set.start as usize..set.end as usize];
                union.iter_mut().zip(words).for_each(|(all, word)| *all |= word);
                return None;
            }
        };
        Some(*self.ids.entry((split.feature, missing, limit.to_bits())).or_insert_with(|| {
            let edge = if self.lightgbm { lightgbm_edge(limit) } else { Edge::below(limit as f32) };
            let id = self.questions.len() as u32;
            self.questions.push(Question { feature: split.feature, missing, edge, id });
            id
        }))
    }

    /// Notes a feature of a linear leaf.
    pub fn ask_value(&mut self, feature: u32) {
        self.linear_features.insert(feature);
    }

    /// Chooses the slots for trees in which a row passes about `steps` splits.
    pub fn answer(mut self, steps: usize) -> Result<Answers> {
        self.questions.sort_unstable();
        let groups = self.questions.chunk_by(|a, b| (a.feature, a.missing) == (b.feature, b.missing));
        let mut needs: Vec<_> = groups.map(|group| (group[0].feature, Need::Ranks(group))).collect();
        needs
            .extend(self.sets.iter().map(|(&at, union)| (at, Need::Codes(Codes::new(union, self.lightgbm)))));
        needs.extend(self.linear_features.iter().map(|&feature| (feature, Need::Words)));
        needs.sort_by_key(|(feature, _)| *feature);

        let (narrow, slot_bits) = key_size(&needs, steps)?;
        let mut answers = Answers {
            slots: Slots::new(narrow, self.lightgbm),
            slot_bits,
            tests: vec![0; self.questions.len()],
            codes: BTreeMap::new(),
            words: BTreeMap::new(),
        };
        for (feature, need) in needs {
            match need {
                Need::Ranks(group) => {
                    group.chunks((u32::MAX >> slot_bits) as usize).for_each(|part| answers.add_ranks(part));
                }
                Need::Codes(codes) => {
                    let slot = answers.slots.push(feature, SlotKind::Rank, &codes.edges, 0);
                    answers.codes.insert(feature, Codes { slot, ..codes });
                }
                Need::Words => {
                    let nan = (f64::NAN.to_bits() >> 32) as u32;
                    answers.words.insert(feature, answers.slots.push(feature, SlotKind::HighWord, &[], nan));
                    answers.slots.push(feature, SlotKind::LowWord, &[], 0);
                }
            }
        }
        Ok(answers)
    }
}

/// Whether keys are bytes, and the bits that a slot's index takes.
fn key_size(needs: &[(u32, Need<'_>)], steps: usize) -> Result<(bool, u32)> {
    let (mut slots, mut fits) = (0, true);
    for (_, need) in needs {
        let (more, narrow) = match need {
            Need::Ranks(group) => (group.len().div_ceil(NARROW_CAPACITY), true),
            Need::Codes(codes) => (1, codes.edges.len() <= NARROW_CAPACITY),
            Need::Words => (2, false),
        };
        (slots, fits) = (slots + more, fits && narrow);
    }
    let bits = slots.next_power_of_two().ilog2().max(2);
    if bits > FlatForest::NARROW_SLOT_BITS {
        return Err(Error::Limit(format!("the trees need {slots} keys for each row; the limit is 2^24")));
    }
    // Each further slot of a feature costs a search, which must not outweigh the walks.
    let narrow = fits && (slots <= 2 * needs.len() || 4 * slots <= steps);
    Ok((narrow, if narrow { FlatForest::NARROW_SLOT_BITS } else { bits }))
}

/// LightGBM reads a magnitude of at most [`LIGHTGBM_ZERO`] as zero, so all those values go the same way.
fn lightgbm_edge(limit: f64) -> Edge {
    Edge::at_most(match limit {
        _ if limit.abs() > LIGHTGBM_ZERO => limit,
        _ if limit >= 0.0 => LIGHTGBM_ZERO,
        _ => (-LIGHTGBM_ZERO).next_down(),
    })
}

impl Answers {
    /// Adds a slot for questions that are in order and agree on the feature and on missing values.
    fn add_ranks(&mut self, questions: &[Question]) {
        let edges: Vec<Edge> = questions.iter().map(|question| question.edge).collect();
        let (kind, missing_key) = match questions[0].missing {
            Missing::Left => (SlotKind::Rank, 0),
            Missing::Right => (SlotKind::Rank, edges.len()),
            Missing::LikeZero => (SlotKind::Rank, edges.partition_point(|&edge| edge < Edge::at_most(0.0))),
            Missing::LeftWithZero => (SlotKind::RankUnlessZero, 0),
            Missing::RightWithZero => (SlotKind::RankUnlessZero, edges.len()),
        };
        let slot = self.slots.push(questions[0].feature, kind, &edges, missing_key as u32);
        for (question, rank) in questions.iter().zip(0..) {
            self.tests[question.id as usize] = rank << self.slot_bits | slot;
        }
    }
}

impl Codes {
    fn new(union: &[u32], lightgbm: bool) -> Self {
        // LightGBM truncates toward zero in double precision; XGBoost takes no negative number for a code.
        let start_of = |code: u32| match code {
            0 if lightgbm => Edge::at_most(-1.0),
            _ if lightgbm => Edge::at_most(f64::from(code).next_down()),
            _ => Edge::below(code as f32),
        };
        let (mut edges, mut keys) = (vec![Edge::LOWEST], Vec::new());
        for code in codes_in(union) {
            if keys.last().is_none_or(|&(last, _)| last + 1 != code) {
                edges.push(start_of(code));
            }
            keys.push((code, edges.len() as u32));
            edges.push(start_of(code + 1));
        }
        Self { edges, keys, slot: 0 }
    }

    /// Replaces `bits` by a bit for each key that `split`, with this `set`, sends right. The last word
    /// holds none of the set's keys, so it is right for all later keys too.
    pub fn going_right(&self, split: &Split, set: &[u32], bits: &mut Vec<u32>) {
        bits.clear();
        bits.push(0);
        for code in codes_in(set) {
            let key = self.keys[self.keys.partition_point(|&(known, _)| known < code)].1 as usize;
            bits.resize(key / 32 + 1, 0);
            bits[key / 32] |= 1 << (key % 32);
        }
        bits.push(0);
        match split.test {
            Test::LeftIfAmong(_) => bits.iter_mut().for_each(|word| *word = !*word),
            _ => bits[0] |= u32::from(!split.default_left),
        }
    }
}

/// The codes of a set, in rising order.
fn codes_in(set: &[u32]) -> impl Iterator<Item = u32> {
    set.iter().zip((0..CATEGORY_LIMIT).step_by(32)).flat_map(|(&word, first)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| first + rest.trailing_zeros())
    })
}
