//! From a host array to cuts, and on to binned rows.

use std::sync::Arc;

use clboost_benches::{WORKLOADS, Workload, backend, sparse_matrix};
use clboost_core::data::{Dataset, Matrix};
use clboost_core::train::{Alone, Peers};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

fn measure(criterion: &mut Criterion, name: &str, matrix: &Matrix<'_>) {
    let (backend, alone) = (backend(), Arc::new(Alone) as Arc<dyn Peers>);
    let mut group = criterion.benchmark_group(format!("binning/{name}"));
    group.sample_size(10).throughput(Throughput::Elements(matrix.cells() as u64));
    // A new data set each time, since one caches its cuts and bins.
    let cut = || {
        let data = Dataset::new(matrix.clone());
        (data.cuts(256, &backend, &alone).expect("cuts"), data)
    };
    group.bench_function("cuts", |bencher| bencher.iter(cut));
    group.bench_function("cuts and bins", |bencher| {
        bencher.iter(|| {
            let (cuts, data) = cut();
            data.bins(&cuts, 0..data.rows(), &backend).expect("bins")
        });
    });
}

fn binning(criterion: &mut Criterion) {
    for Workload { name, .. } in WORKLOADS {
        measure(criterion, name, &Workload::named(name).generate().matrix());
    }
    measure(criterion, "sparse", &sparse_matrix());
}

criterion_group!(benches, binning);
criterion_main!(benches);
