//! Reading and writing a large model in each format, in memory.

use clboost::{Format, Model};
use clboost_benches::{Shape, Workload};
use criterion::{Criterion, Throughput};

fn main() -> clboost_core::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let workload = Workload::named("higgs");
    let trained =
        workload.forest(&workload.with_rows(workload.rows.min(100_000)).generate(), 2000, Shape::Depth(8));
    for format in [Format::Json, Format::Ubjson, Format::Lightgbm] {
        let bytes = trained.to_bytes(format)?.bytes;
        let model = Model::from_bytes(&bytes)?;
        let mut group = criterion.benchmark_group(format!("formats/{format:?}"));
        group.throughput(Throughput::Bytes(bytes.len() as u64));
        group.bench_function("read", |bencher| {
            bencher.iter_with_large_drop(|| Model::from_bytes(&bytes).unwrap())
        });
        group.bench_function("write", |bencher| bencher.iter(|| model.to_bytes(format).unwrap()));
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
