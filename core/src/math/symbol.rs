//! The [`Real`] that prints OpenCL C.

use std::cell::RefCell;
use std::fmt::{Arguments, Write};
use std::ops::{Add, BitAnd, BitOr, Mul, Neg, Not, Sub};

use super::Real;

thread_local! {
    /// The statements of the function being printed; statement `i` defines `v{i}`.
    static STATEMENTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// A `float` in the function that [`print_function`] is printing.
#[derive(Clone, Copy, Debug)]
pub struct Symbol(usize);

/// A `bool` in the function that [`print_function`] is printing.
#[derive(Clone, Copy, Debug)]
pub struct Condition(usize);

fn define(c_type: &str, value: Arguments<'_>) -> usize {
    STATEMENTS.with_borrow_mut(|statements| {
        statements.push(format!("const {c_type} v{} = {value};", statements.len()));
        statements.len() - 1
    })
}

impl Symbol {
    /// The value of a C expression over the function's parameters. It must never hold a user's text.
    pub fn of(expression: &str) -> Self {
        Self(define("float", format_args!("{expression}")))
    }
}

/// Prints a C function with this signature that returns what `body` computes: a `float` for one result,
/// and a `floatN` for N.
pub fn print_function<const N: usize>(signature: &str, body: impl FnOnce() -> [Symbol; N]) -> String {
    let outer = STATEMENTS.take();
    let results = body().map(|result| format!("v{}", result.0)).join(", ");
    let mut text = format!("{signature} {{\n");
    for statement in STATEMENTS.replace(outer) {
        let _ = writeln!(text, "    {statement}");
    }
    let vector = if N == 1 { String::new() } else { format!("(float{N})") };
    text + &format!("    return {vector}({results});\n}}\n")
}

/// Prints `name(uint kind, parameters)`, which returns `body` of the case with that number.
pub fn print_choice<T, const N: usize>(
    name: &str,
    parameters: &[&str],
    cases: impl IntoIterator<Item = (u32, T)>,
    body: impl Fn(T) -> [Symbol; N],
) -> String {
    let head =
        format!("__attribute__((always_inline)) float{}", if N == 1 { String::new() } else { N.to_string() });
    let names: Vec<_> = parameters.iter().filter_map(|parameter| parameter.rsplit(' ').next()).collect();
    let (parameters, names) = (parameters.join(", "), names.join(", "));
    let (mut text, mut arms) = (String::new(), String::new());
    for (number, case) in cases {
        text += &print_function(&format!("{head} {name}_{number}({parameters})"), || body(case));
        let _ = writeln!(arms, "    case {number}: return {name}_{number}({names});");
    }
    text + &format!(
        "{head} {name}(uint kind, {parameters}) {{\n    switch (kind) {{\n{arms}    }}\n    return 0.0f;\n}}\n"
    )
}

macro_rules! binary {
    ($($rust:ident, $c_type:literal: $operator:ident $method:ident $c:literal;)*) => {$(
        impl $operator for $rust {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(define($c_type, format_args!("v{} {} v{}", self.0, $c, other.0)))
            }
        }
    )*};
}
binary! {
    Symbol, "float": Add add "+";
    Symbol, "float": Sub sub "-";
    Symbol, "float": Mul mul "*";
    Condition, "bool": BitAnd bitand "&";
    Condition, "bool": BitOr bitor "|";
}

impl Neg for Symbol {
    type Output = Self;

    fn neg(self) -> Self {
        Self::of(&format!("-v{}", self.0))
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self(define("bool", format_args!("!v{}", self.0)))
    }
}

impl From<f32> for Symbol {
    fn from(constant: f32) -> Self {
        Self::of(&format!("as_float({:#010x}u)", constant.to_bits()))
    }
}

impl Real for Symbol {
    type Bool = Condition;

    fn less(self, other: Self) -> Condition {
        Condition(define("bool", format_args!("v{} < v{}", self.0, other.0)))
    }

    fn at_most(self, other: Self) -> Condition {
        Condition(define("bool", format_args!("v{} <= v{}", self.0, other.0)))
    }

    fn select(condition: Condition, yes: Self, no: Self) -> Self {
        Self::of(&format!("v{} ? v{} : v{}", condition.0, yes.0, no.0))
    }

    fn map_bits(self, shift: u32, multiply: i32, add: u32) -> Self {
        Self::of(&format!("as_float((as_uint(v{}) >> {shift}) * {}u + {add}u)", self.0, multiply as u32))
    }

    fn mask_bits(self, mask: u32) -> Self {
        Self::of(&format!("as_float(as_uint(v{}) & {mask}u)", self.0))
    }
}
