//! The model of a device: for how long a launch's counts keep each part of it busy.
//!
//! The parts work side by side, but never overlap perfectly. So a launch takes at least as long as its busiest part,
//! and the model takes it to last the root of the sum of their squares. The model only shares out the time that was
//! measured. It is not asked to predict that time.

use std::iter::Sum;
use std::ops::{Add, Index, IndexMut, Mul, Sub};

use clscope_workload::{Access, AccessKind, Space, Work, Workload};

use super::occupancy::Occupancy;
use super::stored::{Counted, Machine};
use crate::model::{DeviceKind, Peaks};

/// The cycles after which a GPU's sub-group can issue its next instruction, given that some are independent.
const CYCLES_BETWEEN_ISSUES: f64 = 3.0;
/// A conversion to or from `double` takes a GPU as long as so many plain instructions, at least.
const ISSUES_OF_CONVERSION: f64 = 8.0;
/// A read that the second-level cache serves takes this share of the time of one from memory.
const CACHED_LATENCY: f64 = 0.5;
const CPU_ISSUES_PER_CYCLE: f64 = 1.5;
/// How much faster code outside loops runs on a CPU whose compiler makes vectors only of that.
const GAIN_OUTSIDE_LOOPS: f64 = 4.0;
const CPU_LINE_BYTES: f64 = 64.0;
/// A line that a CPU has not fetched ahead takes this many times as long to come from its second-level cache.
const COST_WITHOUT_PREFETCH: f64 = 4.0;
/// A CPU's atomic costs this share of a contended one even if it has its line to itself.
const UNCONTENDED_ATOMIC: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Memory,
    SecondLevel,
    /// On a GPU, local memory is a part of it.
    FirstLevel,
    Atomics,
    Instructions,
    Doubles,
    /// Not a part of the device: the time that the work-items would take if they only waited, so many at a time.
    Waiting,
    Dispatch,
}

impl Part {
    pub const ALL: [Self; 8] = [
        Self::Memory,
        Self::SecondLevel,
        Self::FirstLevel,
        Self::Atomics,
        Self::Instructions,
        Self::Doubles,
        Self::Waiting,
        Self::Dispatch,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::SecondLevel => "second-level cache",
            Self::FirstLevel => "first-level cache and local memory",
            Self::Atomics => "atomics",
            Self::Instructions => "instructions",
            Self::Doubles => "double arithmetic",
            Self::Waiting => "waiting",
            Self::Dispatch => "starting work-groups",
        }
    }

    /// What it means that this is the busiest part.
    pub fn as_verdict(self) -> &'static str {
        match self {
            Self::Memory => "its traffic to memory and the last-level cache takes the most time",
            Self::SecondLevel => "its traffic to the second-level cache takes the most time",
            Self::FirstLevel => {
                "its requests to the first-level cache and to local memory take the most time"
            }
            Self::Atomics => "its atomics, which take turns, take the most time",
            Self::Doubles => "its arithmetic in double takes the most time",
            Self::Instructions | Self::Waiting | Self::Dispatch => "its instructions take the most time",
        }
    }
}

/// Nanoseconds for each [`Part`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Loads([f64; Part::ALL.len()]);

impl Loads {
    pub fn of(part: Part, ns: f64) -> Self {
        let mut loads = Self::default();
        loads[part] = ns;
        loads
    }

    /// The time of a launch that has these loads.
    pub fn time_ns(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn dot(self, other: Self) -> f64 {
        self.0.iter().zip(other.0).map(|(one, other)| one * other).sum()
    }
}

impl Index<Part> for Loads {
    type Output = f64;

    fn index(&self, part: Part) -> &f64 {
        &self.0[part as usize]
    }
}

impl IndexMut<Part> for Loads {
    fn index_mut(&mut self, part: Part) -> &mut f64 {
        &mut self.0[part as usize]
    }
}

impl Add for Loads {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|part| self.0[part] + other.0[part]))
    }
}

impl Sub for Loads {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|part| self.0[part] - other.0[part]))
    }
}

impl Mul<f64> for Loads {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|ns| ns * factor))
    }
}

impl Sum for Loads {
    fn sum<I: Iterator<Item = Self>>(loads: I) -> Self {
        loads.fold(Self::default(), Self::add)
    }
}

/// `part / whole`, or 0 if there is no whole.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The time for `amount` at a rate. A rate that is not known costs nothing.
pub fn ns_for(amount: f64, per_second: f64) -> f64 {
    1e9 * ratio(amount, per_second)
}

/// A device with one launch on it.
pub struct Device<'a> {
    pub machine: &'a Machine,
    pub peaks: &'a Peaks,
    pub workload: &'a Workload,
    pub occupancy: Occupancy,
    /// The bandwidth for data of the launch's size, which may stay in a cache from one launch to the next.
    pub bytes_per_second: f64,
    /// The least that passes between memory and the caches.
    pub memory_bytes: f64,
    /// The mean time for a read that misses the first-level cache.
    latency_ns: f64,
}

impl<'a> Device<'a> {
    pub fn new(counted: &'a Counted) -> Self {
        let Counted { machine, workload, .. } = counted;
        let peaks = &machine.peaks;
        let footprint: f64 = workload.arrays.iter().map(|array| array.footprint_bytes).sum();
        let fitting = peaks.working_sets.iter().find(|set| set.bytes as f64 >= footprint);
        let bytes_per_second = fitting.map_or(0.0, |set| set.bytes_per_second).max(peaks.bytes_per_second);
        let memory_bytes = workload.arrays.iter().fold(0.0, |sum, array| sum + array.moved_bytes);
        let missed: f64 = workload.accesses.iter().map(|access| access.missed_bytes).sum();
        let from_memory = ratio(memory_bytes, missed).min(1.0);
        Self {
            machine,
            peaks,
            workload,
            occupancy: Occupancy::of(counted),
            bytes_per_second,
            memory_bytes,
            latency_ns: peaks.latency_ns * (CACHED_LATENCY + (1.0 - CACHED_LATENCY) * from_memory),
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.machine.kind == DeviceKind::Gpu
    }

    pub fn work_items(&self) -> f64 {
        self.workload.groups as f64
            * self.workload.group_size.iter().map(|&size| size as f64).product::<f64>()
    }

    fn cycles_ns(&self, cycles: f64) -> f64 {
        ns_for(cycles, f64::from(self.machine.clock_mhz) * 1e6)
    }

    /// The time for `amount` at a rate that needs every compute unit.
    fn ns_on_busy_units(&self, amount: f64, per_second: f64) -> f64 {
        ns_for(amount, per_second * self.occupancy.busy_units)
    }

    /// The loads of instructions that so many work-items run.
    pub fn work(&self, work: &Work, executions: f64) -> Loads {
        let Work { issues, double_issues, conversions, .. } = *work;
        if !self.is_gpu() {
            let is_vector = self.workload.sub_group_size == 1 && executions <= 1.5 * self.work_items();
            let rate = CPU_ISSUES_PER_CYCLE * if is_vector { GAIN_OUTSIDE_LOOPS } else { 1.0 };
            // A vector holds half as many doubles.
            let cycles = (issues + 2.0 * (double_issues + conversions)) / rate / self.occupancy.sub_groups;
            return Loads::of(Part::Instructions, self.cycles_ns(cycles));
        }
        // The peaks are those of multiply-adds, which are two operations in each lane.
        let flops = 2.0 * f64::from(self.workload.sub_group_size);
        let single = |issues: f64| self.ns_on_busy_units(issues * flops, self.peaks.flops_per_second);
        let double = |issues: f64| self.ns_on_busy_units(issues * flops, self.peaks.double_flops_per_second);
        let all = issues + double_issues + conversions;
        Loads::of(Part::Instructions, single(all))
            + Loads::of(
                Part::Doubles,
                double(double_issues) + double(conversions).max(single(conversions * ISSUES_OF_CONVERSION)),
            )
            + Loads::of(
                Part::Waiting,
                self.cycles_ns(all * CYCLES_BETWEEN_ISSUES) / self.occupancy.sub_groups,
            )
    }

    /// The load of so many passes through a GPU's first-level cache or local memory.
    pub fn passes(&self, passes: f64) -> Loads {
        let bytes = passes * self.workload.pass_bytes as f64;
        Loads::of(Part::FirstLevel, self.ns_on_busy_units(bytes, self.peaks.local_bytes_per_second))
    }

    /// The loads of an access, other than those of its instruction and of its share of a GPU's memory.
    pub fn access(&self, access: &Access) -> Loads {
        if self.is_gpu() { self.access_on_gpu(access) } else { self.access_on_cpu(access) }
    }

    fn access_on_cpu(&self, access: &Access) -> Loads {
        let Access { requests, missed_bytes, far_bytes, hottest_line, .. } = *access;
        let turns =
            if hottest_line > 0.0 { hottest_line.max(UNCONTENDED_ATOMIC * requests.lanes) } else { 0.0 };
        let mut cached = self.ns_on_busy_units(missed_bytes, self.peaks.cache_bytes_per_second);
        let mut far = ns_for(far_bytes, self.bytes_per_second);
        // The processor fetches ahead only along short strides.
        let is_short =
            requests.stride.is_some_and(|stride| stride.unsigned_abs() as f64 <= 4.0 * CPU_LINE_BYTES);
        if !is_short && missed_bytes > 2.0 * requests.bytes {
            cached *= COST_WITHOUT_PREFETCH;
            far = far.max(ns_for(far_bytes / CPU_LINE_BYTES, self.peaks.scattered_stores_per_second));
        }
        Loads::of(Part::Atomics, ns_for(turns, self.peaks.atomics_per_second))
            + Loads::of(Part::SecondLevel, cached)
            + Loads::of(Part::Memory, far)
    }

    fn access_on_gpu(&self, access: &Access) -> Loads {
        let atomics = Loads::of(Part::Atomics, ns_for(access.hottest_line, self.peaks.atomics_per_second));
        let cached = self.ns_on_busy_units(access.missed_bytes, self.peaks.cache_bytes_per_second);
        // The hardware lays an image out so that neighbours in any direction are near each other.
        if access.space == Space::Image {
            return self.passes(access.requests.ideal_passes);
        }
        // A constant that all work-items read is an operand of its instruction.
        if access.space == Space::Constant && access.requests.stride == Some(0) {
            return Loads::default();
        }
        let is_store = access.kind != AccessKind::Read && access.space != Space::Local;
        let excess_passes = access.requests.passes - access.requests.ideal_passes;
        let scattered =
            if is_store { ns_for(excess_passes, self.peaks.scattered_stores_per_second) } else { 0.0 };
        atomics
            + self.passes(access.requests.passes)
            + Loads::of(Part::SecondLevel, cached.max(scattered))
            + Loads::of(Part::Waiting, access.waits * self.latency_ns / self.occupancy.sub_groups)
    }

    /// An access's share of the traffic of its array to a GPU's memory: all of it, and the part that is not used.
    pub fn memory(&self, access: &Access) -> [Loads; 2] {
        if !self.is_gpu() || access.space == Space::Local {
            return Default::default();
        }
        let arrays = || self.workload.arrays.iter().filter(|array| array.name == access.array);
        let others =
            self.workload.accesses.iter().filter(|it| it.array == access.array && it.space != Space::Local);
        let weight = |access: &Access| access.missed_bytes.max(1.0);
        let share = ratio(weight(access), others.map(weight).sum());
        let moved: f64 = arrays().map(|array| array.moved_bytes).sum();
        let used: f64 = arrays().map(|array| array.used_bytes).sum();
        [moved, moved - used]
            .map(|bytes| Loads::of(Part::Memory, ns_for(bytes * share, self.bytes_per_second)))
    }

    pub fn dispatch(&self) -> Loads {
        Loads::of(Part::Dispatch, ns_for(self.workload.groups as f64, self.peaks.groups_per_second))
    }

    /// The loads of the whole launch.
    pub fn total(&self) -> Loads {
        let lines = self.workload.files.iter().flat_map(|file| &file.lines);
        let accesses =
            self.workload.accesses.iter().map(|access| self.access(access) + self.memory(access)[0]);
        lines.map(|line| self.work(&line.work, line.executions)).chain(accesses).sum::<Loads>()
            + self.dispatch()
    }

    /// The arithmetic of the whole launch.
    pub fn arithmetic(&self) -> Work {
        let mut sum = Work::default();
        self.workload
            .files
            .iter()
            .flat_map(|file| &file.lines)
            .for_each(|line| sum.add(&line.work, 1.0, 1.0));
        sum
    }
}
