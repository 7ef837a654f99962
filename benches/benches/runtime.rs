//! The cost of launches and transfers on an OpenCL device.

use clboost_opencl::runtime::Grid;
use criterion::{Criterion, Throughput};

fn main() -> clboost_core::Result<()> {
    let Some(device) = clboost_benches::opencl() else {
        println!("runtime: skipped, since the device is not an OpenCL one");
        return Ok(());
    };
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("runtime");
    let queue = device.queue()?;
    let mut count = device.program(&[include_str!("runtime.cl")], &[])?.kernel("count")?;
    let counter = queue.zeros::<u32>(1)?;
    for launches in [1, 35] {
        group.bench_function(format!("{launches} launches and a read"), |bencher| {
            bencher.iter(|| {
                (0..launches)
                    .for_each(|step| queue.launch(&mut count, Grid::linear(1, 1), (&counter, step)).unwrap());
                queue.read_vec(&counter, ..).unwrap()
            });
        });
    }
    for bytes in [1 << 10, 1 << 22, 1 << 28] {
        let (mut values, buffer) = (vec![1u8; bytes], device.buffer(bytes)?);
        group.throughput(Throughput::Bytes(bytes as u64));
        group.bench_function(format!("write {bytes}"), |bencher| {
            bencher.iter(|| queue.write(&buffer, 0, &values).and_then(|()| queue.finish()).unwrap());
        });
        group.bench_function(format!("read {bytes}"), |bencher| {
            bencher.iter(|| queue.read(&buffer, 0, &mut values).unwrap());
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
