//! Times training on binned data, and prints each model's training loss and digest.
//!
//! `train WORKLOAD[,WORKLOAD]... [KEY=VALUE[,KEY=VALUE]...]...` runs 100 rounds at depth 8 on each
//! workload, once for each list of further parameters. `rounds` is one too.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use clboost::{Dataset, Device, Format, Params, Result, Trainer};
use clboost_benches::{Workload, device, print_profile};

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let names = arguments.next().unwrap_or_else(|| "small".into());
    let mut settings: Vec<_> = arguments.collect();
    settings.resize(settings.len().max(1), String::new());
    let device = device();
    for workload in names.split(',').map(Workload::named) {
        let table = workload.generate();
        let data = table.dataset();
        for setting in &settings {
            print!("{:8} {setting:40}", workload.name);
            time(&workload, &data, setting, &device)?;
        }
    }
    Ok(())
}

fn time(workload: &Workload, data: &Dataset<'_>, setting: &str, device: &Device) -> Result<()> {
    let classes = workload.classes.to_string();
    let mut pairs = std::collections::BTreeMap::from([("max_depth", "8"), ("eta", "0.1"), ("rounds", "100")]);
    match workload.classes {
        0 => {}
        2 => pairs.extend([("objective", "binary:logistic")]),
        _ => pairs.extend([("objective", "multi:softprob"), ("num_class", &classes)]),
    }
    pairs.extend(setting.split(',').filter_map(|pair| pair.split_once('=')));
    let rounds: usize =
        pairs.remove("rounds").and_then(|text| text.parse().ok()).expect("a number of rounds");
    let (params, _) = Params::from_pairs(pairs)?;

    // The first round bins the rows and builds the programs.
    Trainer::new(&params, data, device)?.step()?;
    clboost_benches::opencl().map(|device| device.take_profile()).transpose()?;
    let start = Instant::now();
    let mut trainer = Trainer::new(&params, data, device)?;
    (0..rounds).try_for_each(|_| trainer.step())?;
    trainer.watch("train", data)?;
    let loss = trainer.evaluate()?[0].value;
    let each = start.elapsed().as_secs_f64() * 1e3 / rounds as f64;

    let mut digest = DefaultHasher::new();
    trainer.model().to_bytes(Format::Ubjson)?.bytes.hash(&mut digest);
    println!("{each:9.3} ms a round, loss {loss:.5}, model {:08x}", digest.finish() as u32);
    print_profile();
    Ok(())
}
