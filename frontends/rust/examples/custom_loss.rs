//! Trains with a loss of one's own, which runs on whichever device trains: `custom_loss [DEVICE]`.

use clboost::math::{Real, divide};
use clboost::{Dataset, Device, Loss, Matrix, Metric, Objective, Params, Result};

/// The "fair" loss, which is quadratic near zero and linear far from it, so that outliers pull little.
struct Fair {
    width: f32,
}

impl Loss for Fair {
    fn name(&self) -> &str {
        "fair"
    }

    fn derivatives<R: Real>(&self, margin: R, label: R) -> [R; 2] {
        let (residual, width) = (margin - label, R::from(self.width));
        let share = divide(width, residual.abs() + width);
        // The true hessian is the square of `share`. This larger one never overshoots.
        [residual * share, share]
    }
}

fn main() -> Result<()> {
    let device = Device::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let x: Vec<f32> = (0..10_000).map(|row| row as f32 / 1000.0).collect();
    let clean: Vec<f32> = x.iter().map(|x| x.sin()).collect();
    let spoiled: Vec<f32> =
        clean.iter().enumerate().map(|(row, &y)| if row % 20 == 0 { 100.0 } else { y }).collect();
    let rows = Dataset::new(Matrix::dense(&x, 1)?);
    let (training, truth) = (rows.clone().with_labels(&spoiled)?, rows.with_labels(&clean)?);

    for (name, objective) in
        [("squared", Objective::SquaredError), ("fair", Objective::custom(Fair { width: 0.1 }))]
    {
        let model = clboost::train(&Params { objective, ..Params::default() }, &training, 50, &device)?;
        let errors = model.evaluate(&truth, &[Metric::Mae], &device)?;
        println!("{name} loss: off the clean labels by {:.3} on average", errors[0].1);
    }
    Ok(())
}
