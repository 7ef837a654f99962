//! Cases that need a process to themselves.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::process::Command;

use clboost_core::{Error, Result};

thread_local! {
    /// The name of the test on this thread.
    pub(super) static RUNNING: RefCell<String> = const { RefCell::new(String::new()) };
}

const IS_CHILD: &str = "CLBOOST_TEST_CHILD";

/// Runs the calling case again in a new process, with these variables set, and there runs `body`. A case
/// for the whole machine starts with no driver loaded.
pub fn in_own_process(variables: &[(&str, &OsStr)], body: impl FnOnce() -> Result<()>) -> Result<()> {
    if std::env::var_os(IS_CHILD).is_some() {
        return body();
    }
    let name = RUNNING.with_borrow(String::clone);
    let target = name.split("::").next().filter(|&target| target != "machine").unwrap_or("cpu/1");
    let output = std::env::current_exe().and_then(|program| {
        Command::new(program)
            .args(["--exact", &name, "--test-threads", "1"])
            .envs([(IS_CHILD, "1"), ("CLBOOST_TEST_DEVICES", target), ("CLBOOST_REQUIRE_DEVICES", "")])
            .envs(variables.iter().copied())
            .output()
    });
    let output = output.map_err(|cause| Error::io("the conformance suite", cause))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed;"), "{}:\n{said}", output.status);
    said.lines()
        .filter_map(|line| line.split_once("note: "))
        .for_each(|(_, note)| println!("{name}: {note}"));
    Ok(())
}
