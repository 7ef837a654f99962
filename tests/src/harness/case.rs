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
    /// For the machine as a whole, once.
    Machine(Arc<dyn Fn() -> Result<()> + Send + Sync>),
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

impl<F: Fn() -> Result<()> + Send + Sync + 'static> IntoBody<()> for F {
    fn into_body(self) -> Body {
        Body::Machine(Arc::new(self))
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

    /// The run of this case on one target, or with `None` on the machine, if it applies there.
    pub(super) fn trial(&self, target: Option<&Target>) -> Option<Trial> {
        let name = format!("{}::{}", target.map_or("machine", |target| &target.name), self.name);
        let backend = target.map(|target| target.backend.clone());
        let run: Box<dyn FnOnce() -> Result<()> + Send> = match (self.body.clone(), backend) {
            (Body::Machine(body), None) => Box::new(move || body()),
            (Body::Machine(_), Some(_)) | (_, None) => return None,
            (Body::Backend(body), Some(backend)) => Box::new(move || body(&backend)),
            (Body::OpenCl(body), Some(_)) => {
                let device = target?.opencl.clone()?;
                Box::new(move || body(&device))
            }
            (Body::Shared(body), Some(backend)) => match std::env::var_os("CLBOOST_SHARED") {
                Some(folder) => Box::new(move || body(&backend, folder.as_ref())),
                None => return Some(skipped(name, "CLBOOST_SHARED is not set")),
            },
        };
        if self.large && super::is_small() {
            return Some(skipped(name, "too large for a simulator"));
        }
        Some(Trial::test(name.clone(), move || {
            super::process::RUNNING.set(name);
            Ok(run()?)
        }))
    }
}

/// A test that shows as ignored, with the reason.
pub(super) fn skipped(name: impl Into<String>, reason: &'static str) -> Trial {
    Trial::ignorable_test(name, move || Ok(Completion::ignored_with(reason)))
}
