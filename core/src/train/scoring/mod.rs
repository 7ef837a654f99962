//! What objectives and metrics ask of a backend's [`Scores`](crate::backend::Scores).
//!
//! There are two kinds of loop. A [`Pass`] applies a formula to each row alone. A [`Walk`] sorts the rows
//! and applies formulas to running sums along that order. Either ends in gradients or in exact sums.
//! Each formula is written once, over [`Real`](crate::math::Real), and [`source`] prints them for kernels.

/// Defines an enum of formulas that take one kind of input and return a pair.
macro_rules! formulas {
    ($(#[$doc:meta])* $name:ident($input:ident) { $($variant:ident => $function:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", stringify!($function), "`.")] $variant,)*
        }

        impl $name {
            /// All of them, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The formula's result.
            pub fn apply<R: crate::math::Real>(self, input: $input<R>) -> [R; 2] {
                match self {
                    $(Self::$variant => $function(input),)*
                }
            }

            /// The result for each input, by a loop that is compiled for this formula alone.
            #[inline(always)]
            pub fn apply_all(self, inputs: &impl super::Inputs<$input<f32>>, results: &mut [[f32; 2]]) {
                match self {
                    $(Self::$variant => {
                        for (index, result) in results.iter_mut().enumerate() {
                            *result = $function(inputs.at(index));
                        }
                    })*
                }
            }
        }
    };
}

mod gather;
pub(crate) use gather::{Census, as_one, total};

mod pass;
pub use pass::{Cell, Formula, Pass, Rule, chained, weigh};

mod sample;
pub use sample::{MAGNITUDE_SHIFT, Magnitudes, Sample, draw, importance, magnitude_term};

pub mod source;

mod truth;
pub use truth::{Shape, Truth, transpose};

mod walk;
pub use walk::{
    Entry, Lineup, Order, PAIR_LANES, PAIR_UNITS, Pairing, Place, PlaceFormula, SCAN_RADIX, Scan, Step, Walk,
};

pub use super::objective::ranking::{draw_partner, lambda};

/// A formula's inputs for a run of rows.
pub trait Inputs<T> {
    /// One row's. It must be `#[inline(always)]` for the loop over it to vectorise.
    fn at(&self, index: usize) -> T;
}
