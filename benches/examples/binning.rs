//! Times the way from a host array to binned rows, and checks the result against the CPU backend's.
//!
//! The arguments are workloads, `sparse` (1M × 100,000 at 0.05%) or `huge` (more than 2^32 cells).

use std::any::Any;
use std::sync::Arc;

use clboost_benches::{Workload, backend, median_time, opencl, print_profile, sparse_matrix};
use clboost_core::Result;
use clboost_core::backend::{Backend, Bins};
use clboost_core::data::{Dataset, Matrix, Page, Values};
use clboost_core::train::{Alone, Peers};
use clboost_cpu::Cpu;
use clboost_opencl::DevicePage;

fn main() -> Result<()> {
    for name in std::env::args().skip(1) {
        let table = match name.as_str() {
            "sparse" => {
                measure(&name, &sparse_matrix(), 3)?;
                continue;
            }
            "huge" => Workload::named("epsilon").with_rows(2_200_000).generate(),
            _ => Workload::named(&name).generate(),
        };
        measure(&name, &table.matrix(), (2_000_000_000 / table.features.len()).clamp(1, 7))?;
    }
    Ok(())
}

fn measure(name: &str, matrix: &Matrix<'_>, runs: usize) -> Result<()> {
    let alone: Arc<dyn Peers> = Arc::new(Alone);
    let time = |backend: Arc<dyn Backend>| {
        let cuts =
            median_time(runs, || Dataset::new(matrix.clone()).cuts(256, &backend, &alone).expect("cuts"));
        let mut last: Option<Arc<dyn Bins>> = None;
        let both = median_time(runs, || {
            let data = Dataset::new(matrix.clone());
            let cuts = data.cuts(256, &backend, &alone).expect("cuts");
            last.replace(data.bins(&cuts, 0..data.rows(), &backend).expect("bins"))
        });
        println!("{name} on {}: cuts {cuts:.2?}, cuts and bins {both:.2?}", backend.id());
        last.expect("a run") as Arc<dyn Any>
    };
    let expected = time(Arc::new(Cpu::new(0)?));
    let (Some(device), Values::F32(values)) = (opencl(), matrix.values()) else { return Ok(()) };
    let (found, queue) = (time(backend()), device.queue()?);
    print_profile();
    let found = found.downcast_ref::<DevicePage>().expect("a device's page").download(&queue)?;
    assert!(Some(&found) == expected.downcast_ref::<Page>(), "the device's bins differ from the CPU's");
    let buffer = device.buffer(values.len())?;
    let upload =
        median_time(runs, || queue.write(&buffer, 0, values).and(queue.finish()).expect("an upload"));
    println!("{name}: same bytes; the values alone upload in {upload:.2?}");
    device.take_profile().map(drop)
}
