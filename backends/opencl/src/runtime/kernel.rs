//! Kernels, their arguments, and launching them.

use std::ffi::CString;
use std::fmt::{self, Debug};
use std::ptr::null;
use std::sync::Arc;

use bytemuck::Pod;
use clboost_core::{Error, Result};
use opencl3::kernel::{CL_KERNEL_NUM_ARGS, get_kernel_info};
use opencl3::types::cl_mem;

use super::block::Block;
use super::driver::{Handle, Outcome, alive, call, create, query};
use super::lane::Lane;
use super::{Buffer, Program, Queue};

/// The shape of a launch. A work-group is `threads` × 1 × 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// Work-groups along each axis. If there are none, nothing is launched.
    pub groups: [usize; 3],
    /// Threads in each.
    pub threads: usize,
}

impl Grid {
    /// Work-groups along the first axis only.
    pub fn linear(groups: usize, threads: usize) -> Self {
        Self { groups: [groups, 1, 1], threads }
    }

    /// The fewest work-groups that have a thread for each of `items`.
    pub fn covering(items: usize, threads: usize) -> Self {
        Self::linear(items.div_ceil(threads), threads)
    }
}

/// One job's own instance of a kernel, which remembers its arguments.
pub struct Kernel {
    /// `None` only while it is dropped.
    instance: Option<Instance>,
    program: Program,
}

pub(super) struct Instance {
    name: &'static str,
    handle: Handle,
    arguments: Vec<Bound>,
}

/// What an argument was last set to.
#[derive(Clone, PartialEq)]
enum Bound {
    Unknown,
    Block(u64),
    Null,
    Local(usize),
    Bytes(Vec<u8>),
}

impl Program {
    /// The kernel of this name. Instances are reused, so this is cheap.
    pub fn kernel(&self, name: &'static str) -> Result<Kernel> {
        let instance =
            self.instance(name).map_err(|failure| failure.on(&self.0.device, format!("find {name}")))?;
        Ok(Kernel { instance: Some(instance), program: self.clone() })
    }

    fn instance(&self, name: &'static str) -> Outcome<Instance> {
        alive()?;
        let mut idle = self.0.idle_kernels.lock();
        if let Some(position) = idle.iter().position(|instance| instance.name == name) {
            return Ok(idle.swap_remove(position));
        }
        let terminated = CString::new(name).unwrap_or_default();
        let raw = create!(clCreateKernel(self.0.handle.raw(), terminated.as_ptr()))?;
        let handle = Handle::new(raw, cl3::OpenCl::clReleaseKernel);
        let count = query("clGetKernelInfo", || get_kernel_info(raw, CL_KERNEL_NUM_ARGS).map(u32::from))?;
        Ok(Instance { name, handle, arguments: vec![Bound::Unknown; count as usize] })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        if alive().is_ok() {
            self.program.0.idle_kernels.lock().extend(self.instance.take());
        }
    }
}

impl Debug for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Kernel({})", self.instance.as_ref().map_or("", |instance| instance.name))
    }
}

impl Instance {
    /// Sets an argument, unless it already has this value.
    fn bind(&mut self, lane: &Arc<Lane>, position: usize, value: &Value<'_>) -> Outcome {
        let (kernel, index, bound) = (self.handle.raw(), position as u32, &mut self.arguments[position]);
        if let Passed::Block(block) = value.0 {
            block.enter(lane)?;
        }
        *bound = match (value.0, std::mem::replace(bound, Bound::Unknown)) {
            (Passed::Block(block), same) if same == Bound::Block(block.serial) => same,
            (Passed::Block(block), _) => {
                // SAFETY: `&mut self` keeps other threads from this kernel.
                unsafe { block.bind(kernel, index) }?;
                Bound::Block(block.serial)
            }
            (Passed::Null, Bound::Null) => Bound::Null,
            (Passed::Null, _) => {
                let nothing: cl_mem = std::ptr::null_mut();
                call!(clSetKernelArg(kernel, index, size_of::<cl_mem>(), (&raw const nothing).cast()))?;
                Bound::Null
            }
            (Passed::Local(bytes), same) if same == Bound::Local(bytes) => same,
            (Passed::Local(bytes), _) => {
                call!(clSetKernelArg(kernel, index, bytes.max(1), null()))?;
                Bound::Local(bytes)
            }
            (Passed::Bytes(bytes), Bound::Bytes(same)) if same == bytes => Bound::Bytes(same),
            (Passed::Bytes(bytes), earlier) => {
                call!(clSetKernelArg(kernel, index, bytes.len(), bytes.as_ptr().cast()))?;
                let mut kept = if let Bound::Bytes(kept) = earlier { kept } else { Vec::new() };
                bytes.clone_into(&mut kept);
                Bound::Bytes(kept)
            }
        };
        Ok(())
    }
}

impl Queue {
    /// Queues a run of `kernel`. `arguments` is a tuple of [`Argument`]s, in the kernel's order.
    pub fn launch<K>(&self, kernel: &mut Kernel, grid: Grid, arguments: impl Arguments<K>) -> Result<()> {
        arguments.with_values(|values| self.launch_with(kernel, grid, values))
    }

    fn launch_with(&self, kernel: &mut Kernel, grid: Grid, values: &[Value<'_>]) -> Result<()> {
        let Some(kernel) = kernel.instance.as_mut().filter(|_| !grid.groups.contains(&0)) else {
            return Ok(());
        };
        let name = kernel.name;
        if values.len() != kernel.arguments.len() {
            let cause = format!("it takes {} arguments, not {}", kernel.arguments.len(), values.len());
            return Err(Error::device(&self.device.id, format!("launch {name}"), cause));
        }
        for (position, value) in values.iter().enumerate() {
            let bound = kernel.bind(&self.lane, position, value);
            self.device.check(format_args!("set argument {position} of {name}"), bound)?;
        }
        let Grid { groups: [x, y, z], threads } = grid;
        let (all, group) = ([x * threads, y, z], [threads, 1, 1]);
        let (queue, raw, all, group) = (self.lane.raw(), kernel.handle.raw(), all.as_ptr(), group.as_ptr());
        let launch =
            |event| call!(clEnqueueNDRangeKernel(queue, raw, 3, null(), all, group, 0, null(), event));
        self.device.check(format_args!("launch {name}"), self.lane.submit(name, launch))
    }
}

/// So many bytes of local memory, for a `local` pointer argument.
#[derive(Clone, Copy, Debug)]
pub struct Local(pub usize);

/// An argument, as the driver takes it.
pub struct Value<'a>(Passed<'a>);

#[derive(Clone, Copy)]
enum Passed<'a> {
    Block(&'a Block),
    Null,
    Local(usize),
    Bytes(&'a [u8]),
}

/// A `Pod` value, a `&Buffer`, an `Option<&Buffer>` (`None` is a null pointer) or a [`Local`].
///
/// `Kind` is inferred. It only keeps the implementations from overlapping.
pub trait Argument<Kind> {
    /// What the driver is given.
    fn value(&self) -> Value<'_>;
}

impl<T: Pod> Argument<()> for T {
    fn value(&self) -> Value<'_> {
        Value(Passed::Bytes(bytemuck::bytes_of(self)))
    }
}

impl<T> Argument<Buffer<T>> for &Buffer<T> {
    fn value(&self) -> Value<'_> {
        Value(self.block.as_ref().map_or(Passed::Null, Passed::Block))
    }
}

impl<T> Argument<Buffer<T>> for Option<&Buffer<T>> {
    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value(Passed::Null), Argument::<Buffer<T>>::value)
    }
}

impl Argument<Local> for Local {
    fn value(&self) -> Value<'_> {
        Value(Passed::Local(self.0))
    }
}

/// A tuple of up to 20 [`Argument`]s.
pub trait Arguments<Kinds> {
    /// Calls `user` with what the driver is given.
    fn with_values<R>(&self, user: impl FnOnce(&[Value<'_>]) -> R) -> R;
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_kind:ident $($rest:ident $rest_kind:ident)*) => {
        tuples!(@one $first $first_kind $($rest $rest_kind)*);
        tuples!($($rest $rest_kind)*);
    };
    (@one $($argument:ident $kind:ident)*) => {
        impl<$($kind, $argument: Argument<$kind>),*> Arguments<($($kind,)*)> for ($($argument,)*) {
            #[expect(non_snake_case, reason = "each element is named after its type")]
            fn with_values<Out>(&self, user: impl FnOnce(&[Value<'_>]) -> Out) -> Out {
                let ($($argument,)*) = self;
                user(&[$(<$argument as Argument<$kind>>::value($argument)),*])
            }
        }
    };
}
tuples!(A Ka B Kb C Kc D Kd E Ke F Kf G Kg H Kh I Ki J Kj K Kk L Kl M Km N Kn O Ko P Kp Q Kq R Kr S Ks T Kt);
