//! Turning margins into predictions.

use std::fmt::Write;
use std::mem::discriminant;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::backend::Finish;
use clboost_core::forest::Transform;
use clboost_core::math::{Real, Symbol, print_function};

use super::Target;
use crate::runtime::{Grid, Queue};

/// Every transform, with the name in `finish.cl` of its position here.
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

/// What `finish.cl` needs before it.
static FORMULAS: LazyLock<String> = LazyLock::new(|| {
    let mut text = print_function("float reciprocal_of(float x)", || [Symbol::of("x").reciprocal()]);
    let mut cases = String::new();
    for (kind, (name, transform)) in KINDS.into_iter().enumerate() {
        text += &print_function(&format!("float each_{kind}(float x)"), || [transform.each(Symbol::of("x"))]);
        let _ = writeln!(text, "#define {name} {kind}");
        let _ = write!(cases, "kind == {name} ? each_{kind}(x) : ");
    }
    text + &format!("float each(uint kind, float x) {{ return {cases}x; }}\n")
});

/// `Finish` of `finish.cl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    sums_start: u64,
    out_start: u64,
    rows: u32,
    outputs: u32,
    kind: u32,
    scale: f32,
    slope: f32,
    padding: u32,
}

/// Queues the finishing of `sums`, which are `target` itself unless a row's result is shorter than its sums.
pub(super) fn launch(
    queue: &Queue,
    finish: Finish,
    outputs: usize,
    sums: Target<'_>,
    target: Target<'_>,
) -> Result<()> {
    if finish == Finish::MARGINS {
        return Ok(());
    }
    let kind = KINDS.iter().position(|(_, known)| discriminant(known) == discriminant(&finish.transform));
    let job = Job {
        sums_start: sums.start as u64,
        out_start: target.start as u64,
        rows: target.rows as u32,
        outputs: outputs as u32,
        kind: kind.expect("every transform is listed") as u32,
        scale: finish.scale,
        slope: if let Transform::Sigmoid { slope } = finish.transform { slope } else { 1.0 },
        padding: 0,
    };
    let mut kernel =
        queue.device().program(&[&FORMULAS, clboost_kernels::PREDICT_FINISH], &[])?.kernel("finish")?;
    queue.launch(&mut kernel, Grid::covering(target.rows, 256), (sums.buffer, job, target.buffer))
}
