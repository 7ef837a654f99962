//! The backends that the cases run on.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_cpu::Cpu;
use clboost_opencl::OpenCl;
use clboost_opencl::runtime::{Description, discover};
use libtest_mimic::Trial;

use super::case::skipped;

/// One thread, and a number that divides few sizes.
const THREAD_COUNTS: [usize; 2] = [1, 3];

/// A backend under test.
pub struct Target {
    pub name: String,
    pub backend: Arc<dyn Backend>,
    pub opencl: Option<OpenCl>,
}

/// The selected targets, and a failing or skipped test for each that should be there and is not.
pub fn find(describe: bool) -> (Vec<Target>, Vec<Trial>) {
    let (selection, required) = (list("CLBOOST_TEST_DEVICES"), list("CLBOOST_REQUIRE_DEVICES"));
    let selected =
        |names: &[&str]| selection.is_empty() || selection.iter().any(|word| names.contains(&&**word));
    let (mut targets, mut trials, mut descriptions) = (Vec::new(), Vec::new(), Vec::new());
    let mut add = |name: String, target: Result<(Arc<dyn Backend>, Option<OpenCl>)>| match target {
        Ok((backend, opencl)) => targets.push(Target { name, backend, opencl }),
        Err(error) => trials.push(Trial::test(format!("{name}::opens"), move || Err(error.into()))),
    };
    for threads in THREAD_COUNTS {
        let name = format!("cpu/{threads}");
        if selected(&["cpu", &name]) {
            add(name, Cpu::new(threads).map(|cpu| (Arc::new(cpu) as _, None)));
        }
    }
    let only_cpu = !selection.is_empty() && selection.iter().all(|word| word.starts_with("cpu"));
    let found = if only_cpu { Ok(&[][..]) } else { discover() };
    for device in found.iter().copied().flatten() {
        for (form, portable) in [("tuned", false), ("portable", true)] {
            let name = format!("{}/{form}", device.id);
            if selected(&["opencl", form, &name, &device.id, if device.reported.is_gpu { "gpu" } else { "" }])
            {
                let opened = device.open().map(|opened| if portable { opened.portable() } else { opened });
                add(name, opened.map(|opened| (Arc::new(opened.clone()) as _, Some(opened))));
                descriptions.push(description(device));
            }
        }
    }
    descriptions.dedup();
    if describe {
        println!(
            "clboost {} on {} {}",
            env!("CARGO_PKG_VERSION"),
            std::env::consts::OS,
            std::env::consts::ARCH
        );
        descriptions.iter().for_each(|description| println!("{description}"));
        found.as_ref().err().inspect(|error| println!("{error}"));
    }
    if found.is_err() {
        trials.push(skipped("opencl::every_case", "no OpenCL device"));
    }
    if targets.is_empty() {
        trials
            .push(Trial::test("some_device_is_selected", || Err("CLBOOST_TEST_DEVICES matches none".into())));
    }
    let descriptions = descriptions.join("\n").to_lowercase();
    for word in required {
        // Failing at once, since a filter on the command line would leave out a test.
        assert!(descriptions.contains(&word.to_lowercase()), "the required device `{word}` is absent");
    }
    (targets, trials)
}

fn list(variable: &str) -> Vec<String> {
    let value = std::env::var(variable).unwrap_or_default();
    value.split(',').map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect()
}

fn description(device: &Description) -> String {
    let Description { id, name, vendor, platform, driver, version, .. } = device;
    let limits = device.open().map_or(device.reported, |opened| *opened.capabilities());
    format!("{id}: {name} ({vendor}); {platform} {driver}; {version}\n    {limits:?}")
}
