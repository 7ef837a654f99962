//! Prediction: one row, making a predictor, batches from the host, and rows that are on the device.

use std::hint::black_box;

use clboost_benches::{Shape, Workload};
use clboost_core::predict::PredictOptions;
use criterion::{Criterion, Throughput};

/// The tables are cut to this many rows.
const MOST_ROWS: usize = 1_000_000;

fn main() -> clboost_core::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let (device, options) = (clboost_benches::device(), PredictOptions::default());
    for name in ["higgs", "year", "covtype", "epsilon"] {
        let workload = Workload::named(name);
        let table = workload.with_rows(workload.rows.min(MOST_ROWS)).generate();
        let (matrix, data) = (table.matrix(), table.dataset());
        let mut group = criterion.benchmark_group(format!("predict/{name}"));

        let small = workload.forest(&table, 100, Shape::Depth(6));
        let (predictor, mut out) = (small.predictor(&device)?, vec![0.0; small.outputs()]);
        let mut rows = table.features.chunks(table.columns).take(1000).cycle();
        group.bench_function("one row", |bencher| {
            bencher.iter(|| black_box(predictor.predict_row(rows.next().unwrap(), &mut out).unwrap()[0]));
        });
        group.bench_function("a new predictor and one row", |bencher| {
            bencher.iter(|| small.predictor(&device).unwrap().predict(&matrix.slice(0..1)).unwrap());
        });

        group.throughput(Throughput::Elements(matrix.rows() as u64));
        for shape in [Shape::Depth(8), Shape::Leaves(255)] {
            let predictor = workload.forest(&table, 500, shape).predictor(&device)?;
            let mut out = vec![0.0; matrix.rows() * predictor.columns(&options)?];
            group.bench_function(format!("{shape:?} from the host"), |bencher| {
                bencher.iter(|| predictor.predict(&matrix).unwrap());
            });
            group.bench_function(format!("{shape:?} from the device"), |bencher| {
                bencher.iter(|| predictor.predict_data_into(&data, &options, &mut out).unwrap());
            });
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
