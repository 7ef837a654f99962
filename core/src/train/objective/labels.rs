//! Which labels an objective or a metric can take.

use super::{Objective, RankingMeasure};
use crate::backend::Scores;
use crate::math::{TINY, flush};
use crate::train::scoring::{Cell, Census, Formula, Pass, total};
use crate::train::{HasScores, Team};
use crate::{Error, Result};

/// A set of labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Domain {
    Finite,
    AboveMinusOne,
    NotNegative,
    Positive,
    Probability,
    /// The whole numbers below this.
    Whole(usize),
    /// Bounds on a survival time, in place of labels.
    Bounds,
}

impl Domain {
    /// The degrees of relevance in NDCG.
    pub fn of_relevance(exponential_gain: bool) -> Self {
        if exponential_gain { Self::Whole(32) } else { Self::NotNegative }
    }

    /// The formula that flags a label outside, its settings, and the domain in words.
    fn test(self) -> (Formula, [f32; 2], String) {
        let from = |low, words: &str| (Formula::Outside, [low, f32::MAX], words.to_owned());
        match self {
            Self::Finite => from(f32::MIN, "finite labels"),
            Self::AboveMinusOne => from((-1f32).next_up(), "finite labels above -1"),
            Self::NotNegative => from(0.0, "finite labels of 0 or more"),
            Self::Positive => from(TINY, "finite labels above 0"),
            Self::Probability => (Formula::Outside, [0.0, 1.0], "labels from 0 to 1".into()),
            Self::Whole(count) => {
                let last = count - 1;
                (Formula::NotWhole, [0.0, last as f32], format!("whole numbers from 0 to {last} as labels"))
            }
            Self::Bounds => {
                let words =
                    "a finite lower bound of 0 or more, and an upper bound that is positive and no less";
                (Formula::BadBounds, [0.0; 2], words.into())
            }
        }
    }

    /// Fails unless the rows have labels, or bounds, for `user` to read.
    pub fn require(self, census: &Census, user: &str) -> Result<()> {
        let (present, wanted) = match self {
            Self::Bounds => (census.bounded, "a lower and an upper bound on each row's time"),
            _ => (census.label_columns > 0, "labels"),
        };
        if present {
            Ok(())
        } else {
            Err(Error::Data(format!("{user} needs {wanted}, and the data has none")))
        }
    }

    /// Fails with the first row outside the domain, not counting rows of weight zero. Otherwise returns the
    /// sum of the weights.
    pub fn check(self, team: &mut Team<impl HasScores>, census: &Census, user: &str) -> Result<f64> {
        let (formula, settings, wanted) = self.test();
        let columns = if self == Self::Bounds { 1 } else { census.label_columns };
        let sums = total(team, &Pass::new(formula, vec![settings; columns]))?;
        if sums.iter().all(|[outside, _]| *outside == 0.0) {
            return Ok(sums[0][1]);
        }
        let found = first_complaint(team, |scores| {
            let truth = scores.truth()?;
            let rows = truth.shape.rows;
            let counts = |row: &usize| truth.weights.get(*row).is_none_or(|&weight| flush(weight) > 0.0);
            let mut cells =
                (0..rows).filter(counts).flat_map(|row| (0..columns).map(move |column| (row, column)));
            Ok(cells.find_map(|(row, column)| {
                let values = match self {
                    Self::Bounds => [truth.bounds[0][row], truth.bounds[1][row]],
                    _ => [truth.labels[column * rows + row]; 2],
                };
                (formula.apply(Cell::new(0.0, values, 0.0, settings))[0] > 0.0).then(|| match self {
                    Self::Bounds => (row, format!("the bounds {} and {}", values[0], values[1])),
                    _ => (row, format!("the label {}", values[0])),
                })
            }))
        })?;
        Err(Error::Data(format!("{found}, but {user} needs {wanted}")))
    }
}

/// "row N has ...", for a row of the first shard in which `search` finds something.
pub(super) fn first_complaint(
    team: &mut Team<impl HasScores>,
    search: impl Fn(&mut dyn Scores) -> Result<Option<(usize, String)>> + Sync,
) -> Result<String> {
    let own = team.each(|_, member| {
        let numbering = member.scores().shape().numbering.clone();
        Ok(search(member.scores())?.map(|(row, what)| format!("row {} has {what}", numbering.of(row))))
    })?;
    let all = team.peers().gather(own.into_iter().flatten().next().unwrap_or_default().into_bytes())?;
    Ok(String::from_utf8_lossy(&all.into_iter().find(|text| !text.is_empty()).unwrap_or_default()).into())
}

impl Objective {
    fn domain(&self) -> Domain {
        match self {
            Self::SquaredLogError => Domain::AboveMinusOne,
            Self::LogisticRegression | Self::Logistic | Self::LogitRaw | Self::Hinge => Domain::Probability,
            Self::Poisson { .. } | Self::Tweedie { .. } => Domain::NotNegative,
            Self::Gamma => Domain::Positive,
            Self::Softmax { classes } | Self::Softprob { classes } => Domain::Whole(*classes),
            Self::Aft { .. } => Domain::Bounds,
            Self::Rank(ranking) => match ranking.measure {
                RankingMeasure::Pairwise => Domain::Finite,
                RankingMeasure::Ndcg => Domain::of_relevance(ranking.exponential_gain),
                RankingMeasure::Map => Domain::Whole(2),
            },
            _ => Domain::Finite,
        }
    }

    /// Takes the census, and fails unless the rows have the labels and outputs that this objective reads.
    pub(super) fn census(&self, team: &mut Team<impl HasScores>) -> Result<Census> {
        let (census, name) = (Census::of(team)?, self.name());
        if census.rows == 0 {
            return Err(Error::Data("the data has no rows to train on".into()));
        }
        self.domain().require(&census, name)?;
        let (wanted, outputs) = (self.outputs(census.label_columns)?, census.outputs);
        if wanted != outputs {
            let problem =
                format!("{name} has {wanted} outputs for these labels, but the model has {outputs}");
            return Err(Error::Data(problem));
        }
        Ok(census)
    }
}

/// Fails if the objective cannot train on these rows, naming the first row whose label it cannot take.
pub fn check_labels(team: &mut Team<impl HasScores>, objective: &Objective) -> Result<()> {
    let census = objective.census(team)?;
    if objective.domain().check(team, &census, objective.name())? == 0.0 {
        return Err(Error::Data("every weight is zero, which leaves no rows to train on".into()));
    }
    Ok(())
}
