//! What is to be learned from a table's labels.

use rustc_hash::FxHashSet;

use super::Labelled;
use super::levels::sorted;
use crate::train::{Objective, Ranking, RankingMeasure};
use crate::{Error, Result};

/// Whole numbers are taken for classes only up to this many; more are likelier to be counts or scores.
const MOST_INFERRED_CLASSES: usize = 30;

/// An objective that suits some labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// The objective, with its number of classes.
    pub objective: Objective,
    /// What in the labels suggests it, if it was not given.
    pub reason: Option<String>,
}

impl Labelled {
    /// Chooses an objective, or completes the given one with its number of classes.
    ///
    /// For a classifier, whole numbers other than 0, 1, 2… (such as -1 and 1) become the names of classes,
    /// and the labels their positions.
    pub fn task(&mut self, given: Option<&Objective>) -> Result<Task> {
        if let Some(names) = self.classes.as_ref().filter(|_| given.is_none())
            && names.len() > MOST_INFERRED_CLASSES.max(self.data.rows() / 2)
        {
            return Err(Error::Data(format!(
                "the labels are {} different names, such as {:?}, in only {} rows; if they really are \
                 classes, give the objective",
                names.len(),
                names[0],
                self.data.rows()
            )));
        }
        let whole = self.whole_labels();
        let Task { mut objective, reason } = match given {
            Some(objective) => Task { objective: objective.clone(), reason: None },
            None => self.infer(whole.as_deref()),
        };
        let classes = match &mut objective {
            Objective::Softmax { classes } | Objective::Softprob { classes } => classes,
            Objective::Logistic | Objective::LogitRaw | Objective::Hinge | Objective::LogisticRegression => {
                &mut 2
            }
            _ => {
                return match self.classes.iter().flatten().next() {
                    None => Ok(Task { objective, reason }),
                    Some(name) => Err(Error::Data(format!(
                        "the labels are classes such as {name:?}, but {} needs numbers",
                        objective.name()
                    ))),
                };
            }
        };
        if let Some(whole) = whole.filter(|_| self.classes.is_none()) {
            let room = if *classes == 0 { whole.len() } else { *classes };
            let are_positions = whole.iter().all(|&label| (0..room as i64).contains(&label));
            if !are_positions && whole.len() == room && self.data.targets().labels_per_row() == 1 {
                self.name_classes(&whole)?;
            }
            *classes = room;
        }
        if let Some(names) = &self.classes {
            if names.len() < 2 {
                return Err(Error::Data(format!("the only class is {names:?}; at least two are needed")));
            }
            if *classes != 0 && *classes != names.len() {
                return Err(Error::Data(format!(
                    "the labels name {} classes, but the objective has {classes}; leave out objective and \
                     num_class to have them inferred",
                    names.len()
                )));
            }
            *classes = names.len();
        }
        Ok(Task { objective, reason })
    }

    fn infer(&self, whole: Option<&[i64]>) -> Task {
        let targets = self.data.targets();
        let classify =
            |classes| if classes > 2 { Objective::Softprob { classes } } else { Objective::Logistic };
        let (objective, reason) = match (&self.classes, whole) {
            (Some(names), _) => (classify(names.len()), format!("the labels name {} classes", names.len())),
            _ if targets.lower_bounds.is_some() => {
                let aft = Objective::all().into_iter().find(|all| matches!(all, Objective::Aft { .. }));
                (aft.unwrap_or_default(), "the rows have survival bounds".into())
            }
            _ if targets.groups.is_some() => (
                Objective::Rank(Ranking::new(RankingMeasure::Ndcg)),
                "the rows are grouped in queries".into(),
            ),
            (_, Some([0] | [1] | [0, 1])) => (Objective::Logistic, "every label is 0 or 1".into()),
            (_, Some([-1, 1])) if targets.labels_per_row() == 1 => {
                (Objective::Logistic, "every label is -1 or 1".into())
            }
            (_, Some(whole @ [first @ (0 | 1), .., last]))
                if whole.len() as i64 == last - first + 1
                    && whole.len() <= MOST_INFERRED_CLASSES.min(targets.rows / 2)
                    && targets.labels_per_row() == 1 =>
            {
                (classify(whole.len()), format!("the labels are the whole numbers from {first} to {last}"))
            }
            _ => (Objective::SquaredError, "the labels are amounts".into()),
        };
        Task { objective, reason: Some(reason) }
    }

    /// The distinct labels in order, if all are whole numbers that could name classes.
    fn whole_labels(&self) -> Option<Vec<i64>> {
        let mut distinct = FxHashSet::default();
        for &label in self.data.targets().labels.as_deref()? {
            if label.fract() != 0.0 || label.abs() > 16_777_216.0 || distinct.len() > crate::data::MAX_BINS {
                return None;
            }
            distinct.insert(label as i64);
        }
        Some(sorted(distinct))
    }

    fn name_classes(&mut self, whole: &[i64]) -> Result<()> {
        let labels = self.data.targets().labels.as_deref().unwrap_or_default();
        let position = |&label: &f32| whole.partition_point(|&class| class < label as i64) as f32;
        self.data = self.data.clone().with_labels(labels.iter().map(position).collect::<Vec<_>>())?;
        self.classes = Some(whole.iter().map(i64::to_string).collect());
        Ok(())
    }
}
