//! The programs of passes and walks.

use std::borrow::Cow;
use std::sync::LazyLock;

use clboost_core::Result;
use clboost_core::math::ExactSum;
use clboost_core::train::scoring::{Formula, MAGNITUDE_SHIFT, PAIR_LANES, Rule, SCAN_RADIX, source};
use clboost_kernels::{
    SCORES_EXACT, SCORES_LAMBDAS, SCORES_NUMBERING, SCORES_PASS, SCORES_RADIX, SCORES_SORT, SCORES_WALK,
};

use super::THREADS;
use super::sort::{RUN, TEAM, WAYS};
use crate::runtime::Program;
use crate::{OpenCl, transform};

/// A rule that stands for all the built-in ones that read labels.
const OF_LABELS: Rule = Rule::Formula(Formula::Label);

/// Likewise for bounds.
const OF_BOUNDS: Rule = Rule::Formula(Formula::BadBounds);

/// The programs that one job has used. Finding one by its text would take longer than a small launch.
#[derive(Default)]
pub struct Programs {
    passes: Vec<(Rule, Program)>,
    walks: Option<Program>,
}

impl Programs {
    /// The program of `pass.cl` that has this rule; with none, any.
    pub fn of_passes(&mut self, device: &OpenCl, rule: Option<&Rule>) -> Result<Program> {
        static TEXTS: [LazyLock<String>; 2] = [
            LazyLock::new(|| source::of_passes(&OF_LABELS)),
            LazyLock::new(|| source::of_passes(&OF_BOUNDS)),
        ];
        let kin = rule.map(|rule| match rule {
            Rule::Custom(_) => rule,
            _ if rule.reads_bounds() => &OF_BOUNDS,
            _ => &OF_LABELS,
        });
        if let Some((_, program)) = self.passes.iter().find(|(known, _)| kin.is_none_or(|kin| kin == known)) {
            return Ok(program.clone());
        }
        let rule = kin.unwrap_or(&OF_LABELS);
        let formulas = match rule {
            Rule::Custom(_) => Cow::from(source::of_passes(rule)),
            Rule::Formula(formula) => Cow::from(&*TEXTS[usize::from(formula.reads_bounds())]),
        };
        let defines =
            [("THREADS", THREADS), ("LIMBS", ExactSum::LIMBS), ("MAGNITUDE_SHIFT", MAGNITUDE_SHIFT as usize)];
        let program = device.program(
            &[&transform::SOURCE, &formulas, SCORES_EXACT, SCORES_NUMBERING, SCORES_PASS],
            &defines,
        )?;
        self.passes.push((rule.clone(), program.clone()));
        Ok(program)
    }

    /// The program of walks.
    pub fn of_walks(&mut self, device: &OpenCl) -> Result<Program> {
        static TEXT: LazyLock<String> = LazyLock::new(source::of_walks);
        if let Some(program) = &self.walks {
            return Ok(program.clone());
        }
        let defines = [
            ("THREADS", THREADS),
            ("LIMBS", ExactSum::LIMBS),
            ("RUN", RUN),
            ("WAYS", WAYS),
            ("TEAM", TEAM),
            ("SCAN_RADIX", SCAN_RADIX),
            ("PAIR_LANES", PAIR_LANES),
        ];
        let program = device.program(
            &[&TEXT, SCORES_EXACT, SCORES_SORT, SCORES_RADIX, SCORES_WALK, SCORES_NUMBERING, SCORES_LAMBDAS],
            &defines,
        )?;
        Ok(self.walks.insert(program).clone())
    }
}
