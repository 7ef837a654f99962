//! How training shows its progress: a bar on a terminal, and otherwise a line now and then.

use clboost::Evaluation;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::say;

/// The rounds between lines where there is no bar.
const LOG_EVERY: usize = 10;

/// Shows the rounds of one run.
pub struct Progress {
    bar: ProgressBar,
    log_every: Option<usize>,
}

impl Progress {
    /// A run from round `done` to round `total`, with a line every `log_every` rounds.
    pub fn new(done: usize, total: usize, log_every: Option<usize>, quiet: bool) -> Self {
        let template = "{bar:30} {pos}/{len} rounds, {eta} left  {wide_msg}";
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(total as u64) };
        let bar = bar.with_style(style).with_position(done as u64).with_finish(ProgressFinish::AndClear);
        Self { log_every: log_every.or((bar.is_hidden() && !quiet).then_some(LOG_EVERY)), bar }
    }

    /// Shows that `done` rounds have run.
    pub fn show(&self, done: usize, evaluations: &[Evaluation]) {
        self.bar.set_message(scores(evaluations));
        self.bar.set_position(done as u64);
        if !evaluations.is_empty() && self.log_every.is_some_and(|every| done.is_multiple_of(every)) {
            self.bar.suspend(|| say(format_args!("round {done}: {}", scores(evaluations))));
        }
    }
}

/// Evaluations on one line.
pub fn scores(evaluations: &[Evaluation]) -> String {
    let score = |one: &Evaluation| format!("{} {} {:?}", one.set, one.metric, one.value as f32);
    evaluations.iter().map(score).collect::<Vec<_>>().join(", ")
}
