//! A user's own objective, compiled for whichever device trains.

use std::fmt;
use std::sync::Arc;

use crate::math::{Real, Symbol, flush};

/// A loss of a margin and a label. Written once over [`Real`], it runs on the CPU and on any GPU.
///
/// The model predicts its margin, and starts from one Newton step away from zero. It is saved as
/// `reg:squarederror`, with the loss's name in the attribute [`CustomObjective::ATTRIBUTE`].
///
/// ```
/// use clboost_core::math::{Real, tanh};
/// use clboost_core::train::{Loss, Objective};
///
/// struct LogCosh;
///
/// impl Loss for LogCosh {
///     fn name(&self) -> &str {
///         "log-cosh"
///     }
///
///     fn derivatives<R: Real>(&self, margin: R, label: R) -> [R; 2] {
///         let slope = tanh(margin - label);
///         [slope, (R::from(1.0) - slope * slope).greater(R::from(0.1))]
///     }
/// }
///
/// assert_eq!(Objective::custom(LogCosh).name(), "reg:squarederror");
/// ```
pub trait Loss: Send + Sync + 'static {
    /// What the model file calls it.
    fn name(&self) -> &str;

    /// The gradient and the hessian by the margin, before the row's weight.
    fn derivatives<R: Real>(&self, margin: R, label: R) -> [R; 2];
}

/// A [`Loss`] at the two number types that backends use.
trait Compiled: Send + Sync {
    fn name(&self) -> &str;
    fn symbols(&self, margin: Symbol, label: Symbol) -> [Symbol; 2];
    fn numbers(&self, margins: &[f32], labels: &[f32], pairs: &mut [[f32; 2]]);
}

impl<L: Loss> Compiled for L {
    fn name(&self) -> &str {
        Loss::name(self)
    }

    fn symbols(&self, margin: Symbol, label: Symbol) -> [Symbol; 2] {
        self.derivatives(margin, label)
    }

    fn numbers(&self, margins: &[f32], labels: &[f32], pairs: &mut [[f32; 2]]) {
        for ((pair, &margin), &label) in pairs.iter_mut().zip(margins).zip(labels) {
            *pair = self.derivatives(flush(margin), flush(label));
        }
    }
}

/// Any [`Loss`]. Clones are equal to each other, and to nothing else.
#[derive(Clone)]
pub struct CustomObjective(Arc<dyn Compiled>);

impl CustomObjective {
    /// The model attribute that holds the loss's name.
    pub const ATTRIBUTE: &str = "custom_objective";

    /// The loss's name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The derivatives for each margin and label.
    pub fn apply_all(&self, margins: &[f32], labels: &[f32], pairs: &mut [[f32; 2]]) {
        self.0.numbers(margins, labels, pairs);
    }

    /// The derivatives in the function that is being printed.
    pub(crate) fn symbols(&self, margin: Symbol, label: Symbol) -> [Symbol; 2] {
        self.0.symbols(margin, label)
    }
}

impl super::Objective {
    /// The objective that minimises `loss`.
    pub fn custom(loss: impl Loss) -> Self {
        Self::Custom(CustomObjective(Arc::new(loss)))
    }
}

impl fmt::Debug for CustomObjective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CustomObjective").field(&self.name()).finish()
    }
}

impl PartialEq for CustomObjective {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
