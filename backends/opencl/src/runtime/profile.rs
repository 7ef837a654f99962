//! Device time by kernel.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use opencl3::event::{CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START, get_event_profiling_info};
use parking_lot::Mutex;

use super::driver::{Outcome, query};
use super::lane::Event;

/// Events are added up, and released, once there are this many.
const MOST_EVENTS: usize = 1 << 14;

/// The time that a device spent on one kernel, or on one kind of transfer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The kernel's name, or `(write)`, `(read)`, `(fill)` or `(copy)`.
    pub name: &'static str,
    /// How often it ran.
    pub count: usize,
    /// The time of all runs together.
    pub total: Duration,
}

impl Display for Timing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.total.as_secs_f64() * 1e3;
        let each = milliseconds * 1e3 / self.count as f64;
        write!(out, "{:<28}{milliseconds:>10.3} ms{:>8} x{each:>10.1} us", self.name, self.count)
    }
}

#[derive(Default)]
pub(super) struct Profile(Mutex<Records>);

#[derive(Default)]
struct Records {
    events: Vec<(&'static str, Event)>,
    timings: BTreeMap<&'static str, Timing>,
}

impl Profile {
    pub fn record(&self, name: &'static str, event: Event) -> Outcome {
        let mut records = self.0.lock();
        records.events.push((name, event));
        if records.events.len() < MOST_EVENTS { Ok(()) } else { records.add_up() }
    }

    pub fn take(&self) -> Outcome<Vec<Timing>> {
        let mut records = self.0.lock();
        records.add_up()?;
        let mut timings: Vec<_> = std::mem::take(&mut records.timings).into_values().collect();
        timings.sort_by_key(|timing| Reverse(timing.total));
        Ok(timings)
    }
}

impl Records {
    fn add_up(&mut self) -> Outcome {
        for (name, event) in self.events.drain(..) {
            event.wait()?;
            let ask = |moment| get_event_profiling_info(event.0.raw(), moment).map(u64::from);
            let time = |moment| query("clGetEventProfilingInfo", || ask(moment));
            let nanoseconds =
                time(CL_PROFILING_COMMAND_END)?.saturating_sub(time(CL_PROFILING_COMMAND_START)?);
            let timing = self.timings.entry(name).or_insert(Timing { name, count: 0, total: Duration::ZERO });
            timing.count += 1;
            timing.total += Duration::from_nanos(nanoseconds);
        }
        Ok(())
    }
}
