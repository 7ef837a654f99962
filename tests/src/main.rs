//! The conformance suite: every case, on the CPU backend and on every OpenCL device of this machine.
//!
//! It takes the options of any Rust test program. A test is named `device::file::case`.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `CLBOOST_TEST_DEVICES` | Run only on these, joined by commas: `cpu`, `tuned`, `portable`, `opencl` (both forms), `gpu`, or a whole name such as `cpu/1` or `opencl:0/portable`. |
//! | `CLBOOST_REQUIRE_DEVICES` | Fail unless each of these, joined by commas, is part of some OpenCL device's description. |
//! | `CLBOOST_TEST_SMALL` | Use small inputs and skip the cases that need large ones, for simulators. |
//! | `CLBOOST_SHARED` | A folder with `data/` and `models/`, for the cases on real files. |

mod cases;
mod harness;

fn main() -> std::process::ExitCode {
    harness::run(cases::all())
}
