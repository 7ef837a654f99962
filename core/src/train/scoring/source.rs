//! The formulas as OpenCL C.
//!
//! A choice among formulas is a function whose first argument is the number of the enum's variant, so one
//! program serves every objective and metric. A branch that all threads take alike costs next to nothing.

use super::{
    Cell, Entry, Formula, Order, PAIR_UNITS, Place, PlaceFormula, Rule, Scan, chained, importance, lambda,
    magnitude_term, weigh,
};
use crate::math::{Real, Symbol, flush, print_choice, print_function, sqrt};
use crate::train::RankingMeasure;

/// Components of a vector parameter.
fn parts<const N: usize>(vector: &str, first: usize) -> [Symbol; N] {
    std::array::from_fn(|index| Symbol::of(&format!("{vector}.s{}", first + index)))
}

fn print_flush() -> String {
    print_function("float flushed(float x)", || [flush(Symbol::of("x"))])
}

/// What passes need. `formula` offers the rule, with the built-in formulas that read what it reads.
pub fn of_passes(rule: &Rule) -> String {
    let parameters = ["float prediction", "float label", "float upper", "float column", "float2 settings"];
    let cell = || {
        let [prediction, label, upper, column] = ["prediction", "label", "upper", "column"].map(Symbol::of);
        Cell { prediction, label, upper, column, settings: parts("settings", 0) }
    };
    let formula = match rule {
        Rule::Custom(custom) => print_choice("formula", &parameters, [(0, ())], |()| {
            custom.symbols(Symbol::of("prediction"), Symbol::of("label"))
        }),
        Rule::Formula(_) => {
            let kin = Formula::ALL.iter().filter(|formula| formula.reads_bounds() == rule.reads_bounds());
            print_choice("formula", &parameters, kin.map(|&formula| (formula as u32, formula)), |formula| {
                formula.apply(cell())
            })
        }
    };
    let (pair, x) = (|| parts("pair", 0), || Symbol::of("x"));
    [
        formula,
        print_flush(),
        print_function("float root(float x)", || [sqrt(x())]),
        print_function("float2 weigh(float2 pair, float x)", || weigh(pair(), x())),
        print_function("float2 chained(float2 pair, float x)", || chained(pair(), x())),
        print_function("float magnitude_term(float2 pair)", || [magnitude_term(pair())]),
        print_function("float importance(float draw, float x, float rate)", || {
            [importance(Symbol::of("draw"), x(), Symbol::of("rate"))]
        }),
    ]
    .concat()
}

/// What walks need.
pub fn of_walks() -> String {
    let place = || {
        let ([prediction, label, weight, passed], [rank, size, tied, aside]) =
            (parts("record", 0), parts("counts", 0));
        let [before, first, last, end] = [0, 2, 4, 6].map(|first| parts("sums", first));
        let (own, settings) = (parts("own", 0), parts("settings", 0));
        Place {
            own,
            prediction,
            label,
            weight,
            rank,
            size,
            tied,
            passed,
            before,
            first,
            last,
            end,
            aside,
            settings,
        }
    };
    let entry = |name| {
        let [prediction, label] = parts(name, 0);
        Entry { prediction, label, pair: parts(name, 2) }
    };
    let measures = [RankingMeasure::Pairwise, RankingMeasure::Ndcg, RankingMeasure::Map];
    [
        format!("#define PAIR_UNITS {PAIR_UNITS:e}f\n#define PAIR_UNIT {:e}f\n", 1.0 / PAIR_UNITS),
        print_flush(),
        print_choice(
            "sort_key",
            &["float prediction", "float label", "float weight"],
            Order::ALL.map(|order| (order as u32, order)),
            |order| [order.key(Symbol::of("prediction"), Symbol::of("label"), Symbol::of("weight"))],
        ),
        print_choice(
            "place_formula",
            &["float4 record", "float4 counts", "float2 own", "float8 sums", "float4 settings"],
            PlaceFormula::ALL.iter().map(|&formula| (formula as u32, formula)),
            |formula| formula.apply(place()),
        ),
        print_choice(
            "join",
            &["float carry", "float value"],
            [Scan::Sum, Scan::SumBackward, Scan::Greatest].map(|scan| (scan as u32, scan)),
            |scan| [scan.join(Symbol::of("carry"), Symbol::of("value"))],
        ),
        print_choice(
            "lambda",
            &["float4 above", "float4 below", "bool damped"],
            measures.map(|measure| (measure as u32, measure)),
            |measure| {
                let damped = Symbol::from(0.0).less(Symbol::of("damped ? 1.0f : 0.0f"));
                lambda(measure, entry("above"), entry("below"), damped)
            },
        ),
    ]
    .concat()
}
