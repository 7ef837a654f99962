//! Runs each case on each target.

mod case;
pub use case::Case;
pub(crate) use case::cases;

mod process;
pub use process::in_own_process;

mod random;
pub use random::Random;

mod targets;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// Whether inputs should be small, because the device is a simulator.
pub fn is_small() -> bool {
    std::env::var_os("CLBOOST_TEST_SMALL").is_some()
}

/// `usual`, or `small` on a simulator.
pub fn size(usual: usize, small: usize) -> usize {
    if is_small() { small } else { usual }
}

/// Describes the devices, then runs the cases that the command line selects.
pub fn run(cases: Vec<Case>) -> ExitCode {
    let arguments = Arguments::from_args();
    let (targets, mut trials): (_, Vec<Trial>) = targets::find(!arguments.list);
    for target in targets.iter().map(Some).chain([None]) {
        trials.extend(cases.iter().filter_map(|case| case.trial(target)));
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    // Building the global pool fails once anything has used it.
    let unused = rayon::ThreadPoolBuilder::new().build_global().is_ok();
    assert!(unused, "a case ran work on rayon's global pool, which hangs after a fork; use `Threads`");
    conclusion.exit_code()
}
