//! Explanation by each method. Every time includes preparing the model.

use clboost::{ExplainOptions, Method};
use clboost_benches::{Shape, Workload};
use criterion::{Criterion, Throughput};

fn main() -> clboost_core::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let device = clboost_benches::device();
    for (name, rows) in [("higgs", 1_000_000), ("year", 100_000), ("covtype", 100_000), ("epsilon", 10_000)] {
        let workload = Workload::named(name);
        let table = workload.with_rows(workload.rows.min(rows)).generate();
        let all = table.matrix();
        let [deep, lopsided, small] =
            [(500, Shape::Depth(8)), (500, Shape::Leaves(255)), (100, Shape::Depth(6))]
                .map(|(trees, shape)| workload.forest(&table, trees, shape));
        let mut requests = vec![
            ("depth 8", &deep, Method::Exact, false, 10_000),
            ("255 leaves", &lopsided, Method::Exact, false, 10_000),
            ("depth 6, all rows", &small, Method::Exact, false, rows),
            ("approximate", &small, Method::Approximate, false, rows),
            ("100 background rows", &small, Method::Interventional(all.slice(0..100)), false, 1000),
        ];
        if table.columns < 100 {
            requests.push(("interactions", &deep, Method::Exact, true, 200));
        }
        let mut group = criterion.benchmark_group(format!("explain/{name}"));
        for (label, model, method, interactions, rows) in requests {
            let (matrix, options) =
                (all.slice(0..rows), ExplainOptions { method, interactions, ..Default::default() });
            group.throughput(Throughput::Elements(matrix.rows() as u64));
            group.bench_function(label, |bencher| {
                bencher.iter(|| model.explainer(&device).unwrap().explain(&matrix, &options).unwrap());
            });
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
