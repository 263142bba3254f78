//! Measures what a real device can do, with the kernels of `peaks.cl`.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use clscope_analysis::{Peaks, WorkingSet};
use clscope_loader::info;
use clscope_opencl as cl;

use crate::kernel::device::{Device, created, failed, succeeded};

const SOURCE: &str = include_str!("peaks.cl");
/// A launch is made at least this long, so that the time to start it hardly counts.
const MIN_NS: f64 = 2e6;
/// The best of so many launches counts, since anything else on the machine only slows one down.
const REPEATS: usize = 5;
const MAX_GROUPS: u64 = 1 << 23;
/// The operations of one round of `ARITHMETIC`, for each component.
const FLOPS_IN_ROUND: u64 = 80;

/// One kernel with its arguments.
#[derive(Clone, Copy)]
struct Trial {
    kernel: &'static CStr,
    /// The bytes that it keeps to, a power of two.
    bytes: u64,
    rounds: u32,
    group_size: u64,
}

struct Bench<'a> {
    device: &'a Device,
    program: cl::cl_program,
    buffer: cl::cl_mem,
    units: u64,
}

pub fn measure(device: &Device) -> Result<Peaks> {
    let is_gpu = device.info::<u64>(cl::CL_DEVICE_TYPE)? & cl::CL_DEVICE_TYPE_CPU == 0;
    let width = |query| Ok::<_, anyhow::Error>(device.info::<u32>(query)?.min(16));
    let floats = width(cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?.max(1);
    let doubles = width(cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE)?;
    let words = if is_gpu { 4 } else { 16 };
    let vector =
        |scalar: &str, width: u32| if width == 1 { scalar.to_owned() } else { format!("{scalar}{width}") };
    let mut options = format!("-DWORDS=uint{words} -DFLOATS={}", vector("float", floats));
    if doubles > 0 {
        options += &format!(" -DDOUBLES={}", vector("double", doubles));
    }

    // The largest working set must be several times any cache, and leave room for other programs.
    let most = device
        .info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?
        .min(device.info::<u64>(cl::CL_DEVICE_GLOBAL_MEM_SIZE)? / 8);
    let cache = device.info::<u64>(cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE).unwrap_or(0);
    let wanted = if is_gpu { 1 << 30 } else { cache.saturating_mul(8).clamp(256 << 20, 1 << 30) };
    let largest = 1 << wanted.min(most).max(1 << 20).ilog2();
    let bench = Bench::new(device, &options, largest)?;

    let group_size = if is_gpu {
        1 << device.info::<u64>(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.clamp(1, 256).ilog2()
    } else {
        1
    };
    let trial = |kernel, bytes: u64, rounds| Trial { kernel, bytes: bytes.min(largest), rounds, group_size };
    // A CPU's work-group of one work-item needs a longer loop to do as much.
    let rounds = if is_gpu { 68 } else { 4100 };
    let bandwidth = |bytes| {
        // A GPU's resident groups must not lap a working set, or one would fetch it into the cache for the others.
        let rounds = if is_gpu && (8 << 20..largest).contains(&bytes) { 4 } else { rounds };
        let (stream, bytes_in_round) = (trial(c"stream", bytes, rounds), 4 * words);
        let groups = stream.bytes / (u64::from(rounds) * group_size * bytes_in_round);
        Ok::<_, anyhow::Error>(bench.rounds_per_second(stream, groups)? * bytes_in_round as f64)
    };
    let arithmetic = |kernel, width: u32| {
        let rate = bench.rounds_per_second(trial(kernel, 4, if is_gpu { 256 } else { 4096 }), 0)?;
        Ok::<_, anyhow::Error>(rate * (FLOPS_IN_ROUND * u64::from(width)) as f64)
    };

    // Arithmetic comes first, since it brings the clock up. It needs zeros, as a subnormal number could slow it down.
    bench.clear(largest)?;
    let flops_per_second = arithmetic(c"floats", floats)?;
    bench.clear(1 << 20)?;
    let double_flops_per_second = if doubles > 0 { arithmetic(c"doubles", doubles)? } else { 0.0 };
    let sizes: [u64; 5] = if is_gpu {
        [2 << 20, 8 << 20, 16 << 20, 32 << 20, 64 << 20]
    } else {
        [128 << 10, 2 << 20, 8 << 20, 16 << 20, 64 << 20]
    };
    let mut working_sets = [WorkingSet::default(); 5];
    for (set, bytes) in working_sets.iter_mut().zip(sizes) {
        *set = WorkingSet { bytes: bytes.min(largest), bytes_per_second: bandwidth(bytes)? };
    }
    let nothing = Trial { group_size: group_size.min(32), ..trial(c"nothing", 4, 1) };
    let mut launches = (0..3 * REPEATS).map(|_| bench.time_ns(nothing, 1)).collect::<Result<Vec<_>>>()?;
    launches.sort_by(f64::total_cmp);
    let chase = Trial { group_size: 1, ..trial(c"chase", largest, 4096) };
    Ok(Peaks {
        latency_ns: bench.time_ns(chase, 1)? / f64::from(chase.rounds),
        bytes_per_second: bandwidth(largest)?,
        flops_per_second,
        double_flops_per_second,
        cache_bytes_per_second: working_sets[0].bytes_per_second,
        local_bytes_per_second: if is_gpu {
            4.0 * bench.rounds_per_second(trial(c"local_memory", 4, 2048), 0)?
        } else {
            0.0
        },
        scattered_stores_per_second: bench.rounds_per_second(trial(c"scatter", 8 << 20, rounds), 0)?,
        atomics_per_second: bench
            .rounds_per_second(trial(c"contend", 4, if is_gpu { 1 } else { rounds }), 0)?,
        groups_per_second: bench.rounds_per_second(nothing, 0)? / nothing.group_size as f64,
        launch_ns: launches[launches.len() / 2],
        working_sets,
    })
}

impl<'a> Bench<'a> {
    /// Its objects last until the process ends.
    fn new(device: &'a Device, options: &str, bytes: u64) -> Result<Self> {
        let (api, options) = (&device.api, CString::new(options)?);
        let (mut text, length) = (SOURCE.as_ptr().cast(), SOURCE.len());
        // SAFETY: the length is that of the text, and the options are a C string.
        unsafe {
            let program = created("clCreateProgramWithSource", |status| {
                api.clCreateProgramWithSource(device.context, 1, &raw mut text, &raw const length, status)
            })?;
            succeeded(
                "clBuildProgram",
                api.clBuildProgram(program, 1, &device.id, options.as_ptr(), None, null_mut()),
            )?;
            let buffer = created("clCreateBuffer", |status| {
                api.clCreateBuffer(device.context, 0, bytes as usize, null_mut(), status)
            })?;
            Ok(Self {
                device,
                program,
                buffer,
                units: device.info::<u32>(cl::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1).into(),
            })
        }
    }

    /// Writes the first `bytes`. A CPU would otherwise read one shared page of zeros in place of all of them.
    fn clear(&self, bytes: u64) -> Result<()> {
        let (Device { api, queue, .. }, zeros) = (self.device, [0_u8; 128]);
        // SAFETY: the call copies the pattern, and the driver checks the size.
        let status = unsafe {
            api.clEnqueueFillBuffer(
                *queue,
                self.buffer,
                zeros.as_ptr().cast(),
                zeros.len(),
                0,
                bytes as usize,
                0,
                null(),
                null_mut(),
            )
        };
        succeeded("clEnqueueFillBuffer", status)
    }

    /// The best rate of rounds, over all work-items, in launches of at least `least_groups`.
    fn rounds_per_second(&self, trial: Trial, least_groups: u64) -> Result<f64> {
        let mut groups = least_groups.max(4 * self.units).next_multiple_of(self.units);
        let mut best_ns = self.time_ns(trial, groups)?;
        let mut repeats = 0;
        while repeats < REPEATS {
            best_ns = best_ns.min(self.time_ns(trial, groups)?);
            repeats += 1;
            if best_ns < MIN_NS && groups < MAX_GROUPS {
                groups *= (1.2 * MIN_NS / best_ns).ceil().min(16.0) as u64;
                (best_ns, repeats) = (f64::INFINITY, 0);
            }
        }
        Ok(1e9 * (groups * trial.group_size) as f64 * f64::from(trial.rounds) / best_ns)
    }

    fn time_ns(&self, trial: Trial, groups: u64) -> Result<f64> {
        let Device { api, queue, .. } = self.device;
        let (global, local) = ((groups * trial.group_size) as usize, trial.group_size as usize);
        let (mask, mut event) = ((trial.bytes / 4 - 1) as u32, null_mut());
        // SAFETY: each argument has the size that is given for it, and `info` passes a buffer of the size that it states.
        unsafe {
            let kernel = created("clCreateKernel", |status| {
                api.clCreateKernel(self.program, trial.kernel.as_ptr(), status)
            })?;
            succeeded(
                "clSetKernelArg",
                api.clSetKernelArg(kernel, 0, size_of::<cl::cl_mem>(), (&raw const self.buffer).cast()),
            )?;
            for (index, value) in [(1, mask), (2, trial.rounds)] {
                succeeded(
                    "clSetKernelArg",
                    api.clSetKernelArg(kernel, index, size_of::<u32>(), (&raw const value).cast()),
                )?;
            }
            let status = api.clEnqueueNDRangeKernel(
                *queue,
                kernel,
                1,
                null(),
                &global,
                &local,
                0,
                null(),
                &raw mut event,
            );
            succeeded("clEnqueueNDRangeKernel", status)?;
            succeeded("clWaitForEvents", api.clWaitForEvents(1, &event))?;
            let [start, end] = [cl::CL_PROFILING_COMMAND_START, cl::CL_PROFILING_COMMAND_END].map(|query| {
                info::value::<u64>(|n, v, r| api.clGetEventProfilingInfo(event, query, n, v, r))
                    .map_err(|status| failed("clGetEventProfilingInfo", status))
            });
            api.clReleaseEvent(event);
            api.clReleaseKernel(kernel);
            let (start, end) = (start?, end?);
            ensure!(end > 0, "its driver gives no times for kernels");
            Ok(end.saturating_sub(start).max(1) as f64)
        }
    }
}
