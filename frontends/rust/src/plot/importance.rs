//! A bar for each of the columns that matter most.

use svg::node::element::Rectangle;

use super::{FAINT_INK, MARGIN, TITLE_HEIGHT, fit, page, rounded, text, text_width};
use crate::{Importance, Model};

const MOST_BARS: usize = 30;
const LONGEST_BAR: f32 = 440.0;
const ROW_HEIGHT: f32 = 24.0;
const GAP: f32 = 8.0;

/// A bar chart of the 30 most important columns.
pub fn importance(model: &Model, kind: Importance) -> String {
    let mut bars = model.importance(kind);
    bars.sort_by(|a, b| b.1.total_cmp(&a.1));
    let measure = match kind {
        Importance::Weight => "number of splits",
        Importance::Gain => "mean gain of a split",
        Importance::Cover => "mean cover of a split",
        Importance::TotalGain => "total gain",
        Importance::TotalCover => "total cover",
    };
    let title = match bars.len() {
        0 => "No tree of this model has a split".to_owned(),
        1..=MOST_BARS => format!("Importance: {measure}"),
        used => format!("Importance: {measure} (the first {MOST_BARS} of {used} columns)"),
    };
    bars.truncate(MOST_BARS);

    let names: Vec<_> = bars.iter().map(|&(column, _)| fit(&model.schema().label(column), 40)).collect();
    let left = names.iter().map(|name| text_width(name)).fold(0.0, f32::max) + GAP;
    let width = left + LONGEST_BAR + GAP + text_width("1.234e-10");
    let mut page = page(&title, width, bars.len() as f32 * ROW_HEIGHT);
    for (row, (name, &(_, value))) in names.iter().zip(&bars).enumerate() {
        let (x, y) = (MARGIN + left, TITLE_HEIGHT + (row as f32 + 0.5) * ROW_HEIGHT);
        let length = if value > 0.0 { (value / bars[0].1) as f32 * LONGEST_BAR } else { 0.0 };
        let bar = Rectangle::new().set("x", x).set("y", y - 8.0).set("width", length).set("height", 16);
        page = page
            .add(text(name, x - GAP, y).set("text-anchor", "end"))
            .add(bar.set("fill", "#3f7cb8"))
            .add(text(&rounded(value), x + length + GAP, y).set("fill", FAINT_INK));
    }
    page.to_string()
}
