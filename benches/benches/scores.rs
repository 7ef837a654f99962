//! Each objective's gradients and each metric, on a million rows.

use clboost_benches::{ScoreJob, backend};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

const ROWS: usize = 1_000_000;

fn scores(criterion: &mut Criterion) {
    let backend = backend();
    let mut group = criterion.benchmark_group("scores");
    group.sample_size(10).throughput(Throughput::Elements(ROWS as u64));
    for job in ScoreJob::all() {
        let mut team = None;
        group.bench_function(&job.name, |bencher| {
            let team = team.get_or_insert_with(|| job.prepare(&backend, ROWS));
            bencher.iter(|| job.run(team));
        });
    }
}

criterion_group!(benches, scores);
criterion_main!(benches);
