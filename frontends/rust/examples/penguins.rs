//! Trains on a CSV file, predicts one row by column name, and explains another.

use clboost::table::{self, ReadOptions, Roles};
use clboost::{Device, ExplainOptions, Params, Result};

fn main() -> Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/penguins.csv");
    let mut penguins = table::open(path, &ReadOptions::default())?.read(&Roles::label("species"))?;
    let params = Params { objective: penguins.task(None)?.objective, max_depth: 3, ..Params::default() };
    let device = Device::auto();
    let model = clboost::train(&params, &penguins.data, 30, &device)?;
    let species = penguins.classes.unwrap_or_default();

    let predictor = model.predictor(&device)?;
    let mut row = predictor.named_row()?;
    row.set("island", "Dream")?.set("bill_length_mm", 50.0)?.set("flipper_length_mm", 195.0)?;
    for (name, chance) in species.iter().zip(row.predict()?) {
        println!("{name}: {chance:.3}");
    }

    println!("\nWhat speaks for {} in the first row:", species[0]);
    let first = penguins.data.select_rows(&[0])?;
    let shares = model.explainer(&device)?.explain_data(&first, &ExplainOptions::default())?;
    for (column, share) in shares[..first.columns()].iter().enumerate() {
        println!("{share:+.2} {}", model.schema().label(column));
    }
    Ok(())
}
