//! A test that is written once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_opencl::OpenCl;
use libtest_mimic::{Completion, Trial};

use super::targets::Target;

/// A named function, which fails by returning an error or by panicking.
pub struct Case {
    name: String,
    body: Body,
    large: bool,
}

/// The kinds of function that can be a case.
#[derive(Clone)]
pub enum Body {
    /// For every backend.
    Backend(Arc<Run<Arc<dyn Backend>>>),
    /// For every backend, given the folder `CLBOOST_SHARED`.
    Shared(Arc<RunWithFiles>),
    /// For OpenCL devices.
    OpenCl(Arc<Run<OpenCl>>),
}

type Run<On> = dyn Fn(&On) -> Result<()> + Send + Sync;
type RunWithFiles = dyn Fn(&Arc<dyn Backend>, &Path) -> Result<()> + Send + Sync;

/// A function that can be a case. `Signature` is inferred.
pub trait IntoBody<Signature> {
    /// The function, by kind.
    fn into_body(self) -> Body;
}

impl<F: Fn(&Arc<dyn Backend>) -> Result<()> + Send + Sync + 'static> IntoBody<Arc<dyn Backend>> for F {
    fn into_body(self) -> Body {
        Body::Backend(Arc::new(self))
    }
}

impl<F: Fn(&Arc<dyn Backend>, &Path) -> Result<()> + Send + Sync + 'static> IntoBody<PathBuf> for F {
    fn into_body(self) -> Body {
        Body::Shared(Arc::new(self))
    }
}

impl<F: Fn(&OpenCl) -> Result<()> + Send + Sync + 'static> IntoBody<OpenCl> for F {
    fn into_body(self) -> Body {
        Body::OpenCl(Arc::new(self))
    }
}

/// Lists a file's cases. Those after `; large:` are skipped on a simulator.
macro_rules! cases {
    ($($case:ident),* $(,)? $(; large: $($large:ident),* $(,)?)?) => {
        vec![
            $($crate::harness::Case::new(module_path!(), stringify!($case), $case, false),)*
            $($($crate::harness::Case::new(module_path!(), stringify!($large), $large, true),)*)?
        ]
    };
}
pub(crate) use cases;

impl Case {
    /// What [`cases!`] makes of each function.
    pub fn new<S>(module: &str, function: &str, body: impl IntoBody<S>, large: bool) -> Self {
        let file = module.split_once("::cases::").map_or(module, |(_, file)| file);
        Self { name: format!("{file}::{function}"), body: body.into_body(), large }
    }

    /// The run of this case on one target, if it applies there.
    pub(super) fn trial(&self, target: &Target) -> Option<Trial> {
        let name = format!("{}::{}", target.name, self.name);
        let backend = target.backend.clone();
        let run: Box<dyn FnOnce() -> Result<()> + Send> = match self.body.clone() {
            Body::Backend(body) => Box::new(move || body(&backend)),
            Body::OpenCl(body) => {
                let device = target.opencl.clone()?;
                Box::new(move || body(&device))
            }
            Body::Shared(body) => match std::env::var_os("CLBOOST_SHARED") {
                Some(folder) => Box::new(move || body(&backend, folder.as_ref())),
                None => return Some(skipped(name, "CLBOOST_SHARED is not set")),
            },
        };
        if self.large && super::is_small() {
            return Some(skipped(name, "too large for a simulator"));
        }
        Some(Trial::test(name, move || Ok(run()?)))
    }
}

/// A test that shows as ignored, with the reason.
pub(super) fn skipped(name: impl Into<String>, reason: &'static str) -> Trial {
    Trial::ignorable_test(name, move || Ok(Completion::ignored_with(reason)))
}
