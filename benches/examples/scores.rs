//! Prints the time of each objective's gradients and of each metric: `scores ROWS [PART OF A NAME]...`.

use clboost_benches::{ScoreJob, backend, median_time, print_profile};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let rows = arguments.first().map_or(1_000_000, |rows| rows.parse().expect("a number of rows"));
    let is_wanted =
        |job: &ScoreJob| arguments.len() < 2 || arguments[1..].iter().any(|part| job.name.contains(part));
    let backend = backend();
    for job in ScoreJob::all().into_iter().filter(is_wanted) {
        let mut team = job.prepare(&backend, rows);
        println!("{:<48} {rows} rows {:>10.1?}", job.name, median_time(9, || job.run(&mut team)));
        print_profile();
    }
}
