//! Buffers, transfers, queues and launches.

use clboost_core::math::hash;
use clboost_core::{Error, Result};
use clboost_opencl::OpenCl;
use clboost_opencl::runtime::{Buffer, Grid, Kernel, Local, Memory, MemoryUse};

use crate::harness::{Case, Random, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        writes_fills_and_copies_act_as_on_a_vector,
        an_empty_buffer_can_be_used_like_any_other,
        a_range_outside_a_buffer_is_refused,
        queued_reads_see_the_buffer_as_it_was_at_their_turn,
        wide_sums_are_exact_under_contention,
        a_product_is_rounded_before_it_is_added,
        each_launch_sees_its_own_arguments,
        a_marker_orders_two_queues,
        reused_memory_is_not_overwritten_by_its_former_owner,
        a_budget_counts_and_limits_live_buffers,
        mistakes_in_a_program_or_launch_are_errors;
        large: large_transfers_arrive_whole_and_in_whole_units,
    ]
}

/// Mesa's llvmpipe ends any loop after 65,535 steps.
const DAWDLE_STEPS: usize = 65_000;

fn kernel(device: &OpenCl, name: &'static str) -> Result<Kernel> {
    device.program(&[include_str!("runtime.cl")], &[])?.kernel(name)
}

fn writes_fills_and_copies_act_as_on_a_vector(device: &OpenCl) -> Result<()> {
    const LEN: usize = 1000;
    let (queue, mut random) = (device.queue()?, Random::new(1));
    for memory in [Memory::Device, Memory::Host, Memory::Shared] {
        let others = random.vec(LEN, |random| random.bits() as u16);
        let (source, buffer) = (queue.buffer_from(&others)?, device.buffer_in::<u16>(memory, LEN)?);
        let mut expected = vec![7; LEN];
        queue.fill(&buffer, .., 7)?;
        for step in 0..40 {
            let start = random.below(LEN);
            let range = start..start + random.below(LEN - start + 1) / 4;
            let from = random.below(LEN - range.len() + 1);
            let values = &others[from..from + range.len()];
            let part = &mut expected[range.clone()];
            match step % 4 {
                0 => queue.write(&buffer, start, values).map(|()| part.copy_from_slice(values)),
                1 => queue
                    .copy(&source, from..from + part.len(), &buffer, start)
                    .map(|()| part.copy_from_slice(values)),
                2 => queue.fill(&buffer, range, step).map(|()| part.fill(step)),
                _ => queue.zero(&buffer, range).map(|()| part.fill(0)),
            }?;
        }
        assert_eq!(queue.read_vec(&buffer, ..)?, expected);
        assert_eq!(queue.read_vec(&buffer, 13..=77)?, expected[13..=77]);
    }
    Ok(())
}

fn an_empty_buffer_can_be_used_like_any_other(device: &OpenCl) -> Result<()> {
    let queue = device.queue()?;
    let empty = queue.buffer_from::<i32>(&[])?;
    queue.copy(&queue.zeros(0)?, .., &empty, 0)?;
    queue.launch(&mut kernel(device, "reverse")?, Grid::covering(0, 64), (&empty, &empty, 0, Local(256)))?;
    assert!(queue.read_vec(&empty, ..)?.is_empty() && queue.read_later(&empty, ..)?.wait()?.is_empty());
    Ok(())
}

fn a_range_outside_a_buffer_is_refused(device: &OpenCl) -> Result<()> {
    let queue = device.queue()?;
    let (short, long) = (queue.zeros::<u32>(4)?, queue.zeros::<u32>(8)?);
    let attempts = [
        queue.write(&short, 3, &[1, 2]),
        queue.write(&short, usize::MAX, &[1, 2]),
        queue.fill(&short, ..5, 1),
        queue.copy(&long, .., &short, 0),
        queue.read(&short, 5, &mut []),
    ];
    assert!(attempts.iter().all(|attempt| matches!(attempt, Err(Error::Device { .. }))));
    assert!(matches!(device.buffer::<u64>(usize::MAX / 2), Err(Error::Limit(_))));
    Ok(())
}

fn queued_reads_see_the_buffer_as_it_was_at_their_turn(device: &OpenCl) -> Result<()> {
    // Enough to go through the pinned memory for small transfers several times.
    const LEN: usize = 20_000;
    let queue = device.queue()?;
    let buffer = device.buffer::<u32>(LEN)?;
    let mut reads = Vec::new();
    for turn in 0..size(100, 20) as u32 {
        queue.write(&buffer, 0, &vec![turn; LEN])?;
        if turn % 7 == 0 {
            reads.push((turn, queue.read_later(&buffer, 1..)?));
        }
    }
    for (turn, mut read) in reads {
        assert!(read.wait()? == vec![turn; LEN - 1], "turn {turn}");
    }
    Ok(())
}

fn large_transfers_arrive_whole_and_in_whole_units(device: &OpenCl) -> Result<()> {
    const UNIT: usize = 13;
    const LEN: usize = UNIT * 700_001;
    let queue = device.queue()?;
    let buffer = queue.zeros::<u32>(LEN + 5)?;
    queue.upload(&buffer, 5.., UNIT, |start, part| {
        assert!(start % UNIT == 0 && part.len() % UNIT == 0);
        part.iter_mut().zip(start as u32..).for_each(|(value, position)| *value = position);
    })?;
    assert!(queue.read_vec(&buffer, ..)?.into_iter().eq([0; 5].into_iter().chain(0..LEN as u32)));
    let mut next = 0;
    queue.download(&buffer, 5.., UNIT, |start, chunk| {
        assert_eq!((start, chunk[0] as usize, chunk.len() % UNIT), (next, next, 0));
        next += chunk.len();
        Ok(())
    })?;
    assert_eq!(next, LEN);
    Ok(())
}

fn wide_sums_are_exact_under_contention(device: &OpenCl) -> Result<()> {
    let (queue, terms) = (device.queue()?, size(1 << 16, 512));
    let totals = queue.zeros::<i64>(3)?;
    queue.launch(&mut kernel(device, "sum_hashes")?, Grid::covering(terms, 64), (9u64, 3u32, &totals))?;
    let mut expected = [0i64; 3];
    for i in 0..terms {
        expected[i % 3] = expected[i % 3].wrapping_add(hash(9, i as u64) as i64 >> (i % 64));
    }
    assert_eq!(queue.read_vec(&totals, ..)?, expected);
    Ok(())
}

fn a_product_is_rounded_before_it_is_added(device: &OpenCl) -> Result<()> {
    let (queue, mut random) = (device.queue()?, Random::new(2));
    let [a, b, c] = [(); 3].map(|()| random.vec(256, |random| random.between(-2.0, 2.0)));
    let (on_a, on_b, on_c) = (queue.buffer_from(&a)?, queue.buffer_from(&b)?, queue.buffer_from(&c)?);
    queue.launch(&mut kernel(device, "multiply_add")?, Grid::covering(256, 64), (&on_a, &on_b, &on_c))?;
    assert_eq!(queue.read_vec(&on_c, ..)?, (0..256).map(|i| a[i] * b[i] + c[i]).collect::<Vec<_>>());
    Ok(())
}

fn each_launch_sees_its_own_arguments(device: &OpenCl) -> Result<()> {
    const GRID: Grid = Grid { groups: [2, 3, 2], threads: 8 };
    let (queue, mut random, mut reverse) = (device.queue()?, Random::new(3), kernel(device, "reverse")?);
    let mut expected: Vec<i32> = (0..96).collect();
    let values = queue.buffer_from(&expected)?;
    for _ in 0..30 {
        let terms = random.chance(0.6).then(|| random.vec(96, |random| random.below(100) as i32));
        let on_device: Option<Buffer<i32>> =
            terms.as_ref().map(|terms| queue.buffer_from(terms)).transpose()?;
        let constant = random.below(2) as i32;
        queue.launch(&mut reverse, GRID, (&values, on_device.as_ref(), constant, Local(32)))?;
        expected.chunks_mut(8).for_each(<[i32]>::reverse);
        for (i, value) in expected.iter_mut().enumerate() {
            *value += constant + terms.as_ref().map_or(0, |terms| terms[i]);
        }
    }
    assert_eq!(queue.read_vec(&values, ..)?, expected);
    Ok(())
}

fn a_marker_orders_two_queues(device: &OpenCl) -> Result<()> {
    let (first, second, steps) = (device.queue()?, device.queue()?, size(DAWDLE_STEPS, 100));
    let result = first.zeros::<u64>(1)?;
    first.launch(&mut kernel(device, "dawdle")?, Grid::linear(1, 1), (steps as u32, &result))?;
    second.wait_for(&first.marker()?)?;
    assert_eq!(second.read_vec(&result, ..)?, [(0..steps as u64).fold(0, hash)]);
    Ok(())
}

fn reused_memory_is_not_overwritten_by_its_former_owner(device: &OpenCl) -> Result<()> {
    // A length that no other case uses, so that the pool hands back the same memory.
    const LEN: usize = 7919;
    let (first, second, steps) = (device.queue()?, device.queue()?, size(DAWDLE_STEPS, 100) as u32);
    first.launch(&mut kernel(device, "dawdle")?, Grid::linear(1, 1), (steps, &device.buffer::<u64>(LEN)?))?;
    first.flush()?;
    let reused = second.zeros::<u64>(LEN)?;
    second.finish()?;
    first.finish()?;
    assert_eq!(second.read_vec(&reused, ..1)?, [0]);
    Ok(())
}

fn a_budget_counts_and_limits_live_buffers(device: &OpenCl) -> Result<()> {
    let device = device.with_budget(1000);
    let (kept, dropped) = (device.buffer::<u32>(100)?, device.buffer::<u8>(500)?);
    assert_eq!(device.available_memory(), 100);
    assert!(matches!(device.buffer::<u8>(101), Err(Error::Limit(_))));
    drop(dropped);
    assert_eq!(device.memory_use(), MemoryUse { live: 400, peak: 900 });
    drop(kept);
    assert_eq!(device.buffer::<u8>(1000)?.len(), 1000);
    Ok(())
}

fn mistakes_in_a_program_or_launch_are_errors(device: &OpenCl) -> Result<()> {
    let message = |result: Result<()>| result.expect_err("a mistake").to_string();
    assert!(message(kernel(device, "absent").map(drop)).contains("absent"));
    let launch = device.queue()?.launch(&mut kernel(device, "dawdle")?, Grid::linear(1, 1), (1u32,));
    assert!(message(launch).contains("takes 2 arguments"));
    Ok(())
}
