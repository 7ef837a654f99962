//! Trains on a slice of numbers, and stops when a validation set no longer improves.

use std::ops::{ControlFlow, Range};

use clboost::{Dataset, Device, EarlyStopping, Matrix, Params, Result, Trainer};

/// Points spread over a square, labelled by whether they lie in a disc.
fn points(numbers: Range<u16>) -> Result<Dataset<'static>> {
    let point = |number: u16| [0.754_877_7, 0.569_840_3].map(|step| (f32::from(number) * step).fract() - 0.5);
    let values: Vec<f32> = numbers.flat_map(point).collect();
    let labels: Vec<f32> =
        values.chunks(2).map(|at| f32::from(at[0] * at[0] + at[1] * at[1] < 0.15)).collect();
    Dataset::new(Matrix::dense(values, 2)?).with_labels(labels)
}

fn main() -> Result<()> {
    let (params, _warnings) = Params::from_pairs([("objective", "binary:logistic"), ("max_depth", "4")])?;
    let device = Device::auto();

    let mut trainer = Trainer::new(&params, &points(0..4000)?, &device)?;
    trainer.watch("valid", &points(4000..5000)?)?;
    trainer.run(500, Some(EarlyStopping::after(10)), |trainer, evaluations| {
        println!("round {}: {} {:.4}", trainer.model().rounds(), evaluations[0].metric, evaluations[0].value);
        Ok(ControlFlow::Continue(()))
    })?;

    let predictor = trainer.into_model().predictor(&device)?;
    let chances = predictor.predict(&Matrix::dense(&[0.0f32, 0.0, 0.45, 0.45], 2)?)?;
    println!("in the disc: the centre {:.3}, a corner {:.3}", chances[0], chances[1]);
    Ok(())
}
