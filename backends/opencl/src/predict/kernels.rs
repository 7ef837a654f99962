//! Finding a kernel again without hashing its program's text, which takes longer than a small batch does.

use clboost_core::Result;
use parking_lot::Mutex;

use crate::runtime::{Kernel, Program, Queue};

/// A kernel's name and the values of its `#define`s.
type Variant = (&'static str, Vec<usize>);

/// The programs that one forest has used on its device.
#[derive(Default)]
pub(super) struct Kernels(Mutex<Vec<(Variant, Program)>>);

impl Kernels {
    /// The kernel `name`, which must always come with the same sources and the same names of defines.
    pub fn get(
        &self,
        queue: &Queue,
        name: &'static str,
        sources: &[&str],
        defines: &[(&str, usize)],
    ) -> Result<Kernel> {
        let (mut known, wanted) = (self.0.lock(), (name, defines.iter().map(|define| define.1).collect()));
        if let Some((_, program)) = known.iter().find(|(variant, _)| *variant == wanted) {
            return program.kernel(name);
        }
        let program = queue.device().program(sources, defines)?;
        known.push((wanted, program.clone()));
        program.kernel(name)
    }
}
