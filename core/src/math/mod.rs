//! Arithmetic that gives the same bits on every device.
//!
//! A formula is a Rust function generic over [`Real`]. With `f32` it computes; with [`Symbol`] it prints
//! itself as OpenCL C. Only operations that IEEE 754 fixes are offered, so both give the same result.

mod exact;
pub use exact::ExactSum;

mod functions;
pub use functions::{
    TINY, clamp, divide, equal, exp, exp_m1, flush, hypot, indicator, ln, ln_1p, polynomial, sigmoid,
    softplus, sqrt, tanh,
};

mod hash;
pub use hash::{hash, unit_interval};

mod real;
pub use real::Real;

mod symbol;
pub use symbol::{Condition, Symbol, print_choice, print_function};
