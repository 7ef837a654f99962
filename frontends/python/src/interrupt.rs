//! Long work that Ctrl-C can stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clboost::{Device, Error, Result};
use clboost_core::backend::Backend;
use clboost_core::{Placement, Work};
use parking_lot::Mutex;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::error::{Outcome, carried};

/// How often a waiting thread looks for signals.
pub const POLL: Duration = Duration::from_millis(50);
/// How long interrupted work is waited for. After that it ends its step unattended.
const GRACE: Duration = Duration::from_millis(250);

/// What work calls between its steps, with any news. An error tells it to stop.
pub type Report<'a, N> = &'a (dyn Fn(Option<N>) -> Result<()> + Sync);

/// Runs `work` on a thread of its own, while this one handles signals and passes news to `listen`.
///
/// So no step waits for the GIL, and a long one does not hold up Ctrl-C.
pub fn beside<N: Send + 'static, T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Report<'_, N>) -> Result<T> + Send + 'static,
    listen: impl Fn(Python<'_>, N) -> PyResult<()>,
) -> Outcome<T> {
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    let stop = Arc::new(AtomicBool::new(false));
    let stopped = stop.clone();
    let report = move |news: Option<N>| {
        let unheard = news.is_some_and(|news| sender.send(news).is_err());
        if unheard || stopped.load(Ordering::Relaxed) {
            return Err(carried(PyKeyboardInterrupt::new_err(())));
        }
        Ok(())
    };
    let worker = std::thread::Builder::new().spawn(move || work(&report));
    let worker = worker.map_err(|cause| Error::device("cpu", "start a thread", cause))?;
    loop {
        let heard = match py.detach(|| receiver.lock().recv_timeout(POLL)) {
            Ok(news) => listen(py, news),
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => break,
        };
        if let Err(exception) = heard.and_then(|()| py.check_signals()) {
            stop.store(true, Ordering::Relaxed);
            py.detach(|| while receiver.lock().recv_timeout(GRACE).is_ok() {});
            return Err(exception.into());
        }
    }
    Ok(py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

/// [`beside`] on the calling thread, for work that runs the user's Python code, which may depend on it.
pub fn in_place<N>(
    py: Python<'_>,
    work: impl FnOnce(Report<'_, N>) -> Result<()> + Send,
    listen: impl Fn(Python<'_>, N) -> PyResult<()> + Sync,
) -> Outcome<()> {
    let attend = |py: Python<'_>, news: Option<N>| {
        news.map_or(Ok(()), |news| listen(py, news)).and_then(|()| py.check_signals())
    };
    Ok(py.detach(|| work(&|news| Python::attach(|py| attend(py, news)).map_err(carried)))?)
}

/// Runs the handlers of signals that have arrived. The GIL must not be held.
pub fn handle_signals() -> Result<()> {
    Python::attach(|py| py.check_signals()).map_err(carried)
}

/// A device whose long jobs handle signals between their stages.
#[derive(Clone, Debug, Default)]
pub struct Attentive(pub Device);

impl Placement for Attentive {
    fn backends(&self, work: Work) -> Result<Vec<Arc<dyn Backend>>> {
        self.0.backends(work)
    }

    fn host(&self) -> Result<Option<Arc<dyn Backend>>> {
        self.0.host()
    }

    fn proceed(&self) -> Result<()> {
        handle_signals()
    }
}
