//! Building programs, once.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fmt::{self, Debug, Write};
use std::ptr::null_mut;
use std::sync::Arc;

use clboost_core::{Error, Result};
use opencl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, get_program_build_info, get_program_info};
use parking_lot::Mutex;

use super::OpenCl;
use super::cache::{digest, file_name};
use super::context::Context;
use super::driver::{Handle, Outcome, alive, call, create, query};
use super::kernel::Instance;

/// Warnings are off because some drivers print them.
const OPTIONS: &CStr = c"-cl-std=CL1.2 -w";
/// Users' own objectives can make any number of programs, so the table starts afresh at this size.
const MOST_PROGRAMS: usize = 256;

/// The programs of a context by their text, each locked while it is built.
#[derive(Default)]
pub(super) struct Programs(Mutex<HashMap<String, Arc<Mutex<Option<Program>>>>>);

/// A built program. Clones are cheap, and any thread may take kernels from it.
#[derive(Clone)]
pub struct Program(pub(super) Arc<Built>);

pub(super) struct Built {
    pub device: Arc<str>,
    pub idle_kernels: Mutex<Vec<Instance>>,
    pub handle: Handle,
}

impl OpenCl {
    /// The program made of `defines`, the prelude and `sources`, in that order. It is built only if it is
    /// neither in memory nor on disk.
    pub fn program(&self, sources: &[&str], defines: &[(&str, usize)]) -> Result<Program> {
        self.check("build a program", alive())?;
        let mut text = String::new();
        for (name, value) in [("HAS_ATOMIC64", self.capabilities().atomics64.into())].iter().chain(defines) {
            let _ = writeln!(text, "#define {name} {value}");
        }
        for source in [clboost_kernels::PRELUDE].iter().chain(sources) {
            text.extend(["#line 1\n", source, "\n"]);
        }
        let slot = self.context.programs.slot(&text);
        let mut slot = slot.lock();
        if let Some(program) = &*slot {
            return Ok(program.clone());
        }
        dump(&text)?;
        let built =
            Built { device: self.id.clone(), idle_kernels: Mutex::default(), handle: self.build(&text)? };
        Ok(slot.insert(Program(Arc::new(built))).clone())
    }

    fn build(&self, text: &str) -> Result<Handle> {
        let context = &*self.context;
        let entry =
            context.disk_cache.as_ref().map(|cache| cache.entry(&[OPTIONS.to_bytes(), text.as_bytes()]));
        if let Some(binary) = entry.as_ref().and_then(|entry| entry.load())
            && let Ok(program) = from_binary(context, &binary)
        {
            return Ok(program);
        }
        let program = self.check("build a program", from_source(context, text))?;
        if let Err(failure) = compile(context, &program) {
            let ask = || get_program_build_info(program.raw(), context.device.id(), CL_PROGRAM_BUILD_LOG);
            let log = query("clGetProgramBuildInfo", || ask().map(String::from)).unwrap_or_default();
            return Err(Error::device(&self.id, "build a program", format!("{failure}\n{log}").trim_end()));
        }
        let binaries = || get_program_info(program.raw(), CL_PROGRAM_BINARIES).map(Vec::<Vec<u8>>::from);
        if let Some(entry) = entry
            && let Ok(binaries) = query("clGetProgramInfo", binaries)
            && let Some(binary) = binaries.iter().find(|binary| !binary.is_empty())
        {
            entry.store(binary);
        }
        Ok(program)
    }
}

impl Programs {
    /// The number of kernels that wait to be used again.
    pub(super) fn idle_kernels(&self) -> usize {
        let slots: Vec<_> = self.0.lock().values().cloned().collect();
        slots.iter().filter_map(|slot| Some(slot.lock().as_ref()?.0.idle_kernels.lock().len())).sum()
    }

    fn slot(&self, text: &str) -> Arc<Mutex<Option<Program>>> {
        let mut programs = self.0.lock();
        if let Some(slot) = programs.get(text) {
            return slot.clone();
        }
        if programs.len() == MOST_PROGRAMS {
            programs.clear();
        }
        programs.entry(text.into()).or_default().clone()
    }
}

fn from_source(context: &Context, text: &str) -> Outcome<Handle> {
    // Some drivers look for the terminator although they are told the length.
    let terminated = CString::new(text).unwrap_or_default();
    let (start, len) = (terminated.as_ptr(), terminated.count_bytes());
    let raw = create!(clCreateProgramWithSource(context.handle.raw(), 1, &raw const start, &raw const len))?;
    Ok(Handle::new(raw, cl3::OpenCl::clReleaseProgram))
}

fn from_binary(context: &Context, binary: &[u8]) -> Outcome<Handle> {
    let (owner, device, start, len) =
        (context.handle.raw(), context.device.id(), binary.as_ptr(), binary.len());
    let raw = create!(clCreateProgramWithBinary(owner, 1, &device, &len, &start, null_mut()))?;
    let program = Handle::new(raw, cl3::OpenCl::clReleaseProgram);
    compile(context, &program)?;
    Ok(program)
}

fn compile(context: &Context, program: &Handle) -> Outcome {
    call!(clBuildProgram(program.raw(), 1, &context.device.id(), OPTIONS.as_ptr(), None, null_mut()))
}

/// Saves a program's whole text in the folder `CLBOOST_DUMP_PROGRAMS`, for other compilers to try.
fn dump(text: &str) -> Result<()> {
    let Some(folder) = std::env::var_os("CLBOOST_DUMP_PROGRAMS") else { return Ok(()) };
    let path = std::path::Path::new(&folder).join(file_name(digest(&[text.as_bytes()]), "cl"));
    let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, text));
    written.map_err(|cause| Error::io(path, cause))
}

impl Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Program({})", self.0.device)
    }
}
