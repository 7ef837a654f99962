//! Predictions as CSV.

use std::ops::Range;

use clboost::forest::Transform;
use clboost::{Error, Model, Result, Threads};
use rayon::prelude::*;

use super::Kind;
use crate::output::{Sink, field};

/// The values that one thread formats at a time.
const TASK_VALUES: usize = 1 << 14;

/// The most values in a row.
const WIDTH_LIMIT: usize = 1 << 24;

/// Writes rows of predictions, the first time with a header.
pub(super) struct Sheet {
    header: String,
    width: usize,
    /// The classes' names as fields, if a row begins with its class.
    classes: Vec<String>,
    transform: Transform,
    /// How the values are written; not at all where they would only repeat the class.
    numbers: Option<Numbers>,
    threads: Threads,
}

#[derive(Clone, Copy)]
enum Numbers {
    Whole,
    Real,
}

impl Sheet {
    pub fn new(model: &Model, kind: Kind, trees: Range<usize>, threads: usize) -> Result<Self> {
        let transform = model.transform();
        let names = model.class_names().filter(|names| names.len() == model.outputs().max(2));
        let mut header = headings(model, kind, trees, names.as_deref())?;
        let classes = names.filter(|_| kind == Kind::Value).unwrap_or_default();
        let is_class = kind == Kind::Value && matches!(transform, Transform::ArgMax | Transform::Step);
        let mut numbers = Some(if is_class || kind == Kind::Leaf { Numbers::Whole } else { Numbers::Real });
        let width = header.len();
        if !classes.is_empty() {
            header.splice(..usize::from(is_class), ["class".to_owned()]);
            numbers = numbers.filter(|_| !is_class);
        }
        Ok(Self {
            header: header.iter().map(|name| field(name)).collect::<Vec<_>>().join(",") + "\n",
            width,
            classes: classes.iter().map(|name| field(name).into()).collect(),
            transform,
            numbers,
            threads: Threads::new(threads)?,
        })
    }

    /// The number of values in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Writes whole rows.
    pub fn write(&mut self, values: &[f32], out: &mut Sink<'_>) -> Result<()> {
        out.put(std::mem::take(&mut self.header))?;
        let task = TASK_VALUES.next_multiple_of(self.width);
        for wave in values.chunks(4 * self.threads.count() * task) {
            let texts: Vec<_> =
                self.threads.pool().install(|| wave.par_chunks(task).map(|rows| self.lines(rows)).collect());
            texts.iter().try_for_each(|text| out.put(text))?;
        }
        Ok(())
    }

    fn lines(&self, rows: &[f32]) -> Vec<u8> {
        let (mut text, mut digits) = (Vec::with_capacity(12 * rows.len()), ryu::Buffer::new());
        for row in rows.chunks(self.width) {
            if !self.classes.is_empty() {
                text.extend(self.classes[self.class_of(row)].as_bytes());
                text.push(b',');
            }
            for (&value, numbers) in row.iter().zip(self.numbers.iter().cycle()) {
                match numbers {
                    Numbers::Real => text.extend(digits.format(value).as_bytes()),
                    Numbers::Whole => text.extend(itoa::Buffer::new().format(value as u32).as_bytes()),
                }
                text.push(b',');
            }
            text.pop();
            text.push(b'\n');
        }
        text
    }

    fn class_of(&self, row: &[f32]) -> usize {
        match (self.transform, row) {
            (Transform::ArgMax, &[class]) => class as usize,
            (Transform::Identity, &[margin]) => (margin > 0.0).into(),
            (_, &[probability]) => (probability > 0.5).into(),
            _ => (0..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best }),
        }
    }
}

/// A name for each value of a row.
fn headings(
    model: &Model,
    kind: Kind,
    trees: Range<usize>,
    classes: Option<&[String]>,
) -> Result<Vec<String>> {
    let outputs: Vec<_> = match classes {
        _ if model.outputs() == 1 => vec![None],
        Some(names) => names.iter().cloned().map(Some).collect(),
        None => (0..model.outputs()).map(|output| Some(output.to_string())).collect(),
    };
    let each = |what: &str| {
        outputs
            .iter()
            .map(|output| output.as_ref().map_or(what.into(), |name| format!("{what}_{name}")))
            .collect()
    };
    Ok(match (kind, model.transform(), classes) {
        (Kind::Value, Transform::ArgMax, _) => vec!["prediction".into()],
        (Kind::Value, Transform::Softmax, Some(_)) => each("probability"),
        (Kind::Value, Transform::Sigmoid { .. }, Some([_, positive])) if outputs.len() == 1 => {
            vec![format!("probability_{positive}")]
        }
        (Kind::Value, ..) => each("prediction"),
        (Kind::Margin, ..) => each("margin"),
        (Kind::Leaf, ..) if trees.is_empty() => {
            return Err(Error::Model("these rounds have no trees".into()));
        }
        (Kind::Leaf, ..) => trees.map(|tree| format!("tree_{tree}")).collect(),
        (Kind::Contribs | Kind::Interactions, ..) => {
            let (count, power) = (model.schema().columns().len(), if kind == Kind::Contribs { 1 } else { 2 });
            if (count + 1).saturating_pow(power).saturating_mul(outputs.len()) > WIDTH_LIMIT {
                return Err(Error::Limit(format!(
                    "with {count} columns, a row would have over {WIDTH_LIMIT} values"
                )));
            }
            let columns: Vec<_> =
                (0..count).map(|at| model.schema().label(at)).chain(["bias".into()]).collect();
            let within = |prefixes: Vec<String>| -> Vec<_> {
                prefixes
                    .iter()
                    .flat_map(|prefix| columns.iter().map(move |name| format!("{prefix}:{name}")))
                    .collect()
            };
            let shares = if outputs.len() == 1 {
                columns.clone()
            } else {
                within(outputs.into_iter().flatten().collect())
            };
            if kind == Kind::Contribs { shares } else { within(shares) }
        }
    })
}
