//! Transforms as kernels take them.

use std::fmt::Write;
use std::mem::discriminant;
use std::sync::LazyLock;

use clboost_core::forest::Transform;
use clboost_core::math::{Real, Symbol, print_choice, print_function};

/// Every transform, with the name in kernels of its position here.
const KINDS: [(&str, Transform); 10] = [
    ("IDENTITY", Transform::Identity),
    ("SIGMOID", Transform::Sigmoid { slope: 1.0 }),
    ("EXP", Transform::Exp),
    ("SOFTPLUS", Transform::Softplus),
    ("SIGNED_SQUARE", Transform::SignedSquare),
    ("STEP", Transform::Step),
    ("SOFTMAX", Transform::Softmax),
    ("ARG_MAX", Transform::ArgMax),
    ("SORT", Transform::Sort),
    ("ASCEND", Transform::Ascend),
];

/// `transform.cl`, after the formulas that it needs.
pub static SOURCE: LazyLock<String> = LazyLock::new(|| {
    let mut text = print_function("float reciprocal_of(float x)", || [Symbol::of("x").reciprocal()]);
    text += &print_choice("each", &["float x"], (0..).zip(KINDS), |(_, kind)| [kind.each(Symbol::of("x"))]);
    for (kind, (name, _)) in KINDS.into_iter().enumerate() {
        let _ = writeln!(text, "#define {name} {kind}");
    }
    text + clboost_kernels::TRANSFORM
});

/// The transform's kind, and the factor on its margins.
pub fn kind_and_slope(transform: Transform) -> (u32, f32) {
    let kind = KINDS.iter().take_while(|(_, known)| discriminant(known) != discriminant(&transform)).count();
    (kind as u32, if let Transform::Sigmoid { slope } = transform { slope } else { 1.0 })
}
