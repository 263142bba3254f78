//! Finds what each access, branch and launch wastes, and how much of the measured time that is.
//!
//! A fault is the part of the loads that a fix would take away. It costs time only as far as those parts of the device
//! are what the launch waits for, so a bank conflict in a kernel that is bound by memory has little at stake. The faults
//! of one rule are fixed together, since each of six strided accesses may hide behind the other five.

use clscope_workload::{Access, AccessKind, Branch, Space, StrayDouble, Work};

use super::loads::{Device, Loads, Part, ns_for, ratio};
use crate::model::{OccupancyLimit, Rule};

/// Where the model explains less than the measured time, a fault is taken to cost at most this many times its loads.
/// A CPU is shared with other programs, which slow every part of it alike.
const MAX_SCALE_ON_GPU: f64 = 3.0;
const MAX_SCALE_ON_CPU: f64 = 20.0;
/// A GPU's access is uncoalesced from this many times the sectors that it needs, and a CPU's from so many lines.
const MIN_SECTOR_WASTE: f64 = 1.5;
const MIN_LINE_WASTE: f64 = 3.0;
const MIN_CONFLICT_DEGREE: f64 = 1.4;
/// Addresses that come from data meet in a bank about this often by chance, which no layout avoids.
const CHANCE_CONFLICT_DEGREE: f64 = 6.0;
/// An atomic is contended if a work-group uses each address this often.
const MIN_ATOMIC_REPEATS: f64 = 1.25;
/// The share of its contended atomics that a kernel still makes once each work-group combines many elements.
const ATOMICS_AFTER_COMBINING: f64 = 0.1;
/// A read is repeated if each work-item makes it so often, and the cache serves each byte so often.
const MIN_READS_OF_ITEM: f64 = 100.0;
const MIN_REUSE: f64 = 6.0;
/// The share of its repeated reads that a kernel still makes once it keeps values in registers.
const READS_AFTER_TILING: f64 = 0.3;
/// A kernel with this many operations for each byte that it asks for keeps its values in registers on purpose.
const BLOCKED_FLOPS_PER_BYTE: f64 = 0.4;
/// A launch has too few work-groups only if its work takes as long as so many launches that do nothing.
const MIN_LAUNCHES_OF_WORK: f64 = 2.0;
/// A launch needs no more occupancy if it keeps a part of the whole device busy for this share of its time.
const BUSY_WITHOUT_MORE: f64 = 0.6;
/// The size of work-group that advice aims for.
pub const GOOD_GROUP_SIZE: f64 = 256.0;

/// What a fault belongs to.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Access(&'a Access),
    Branch(&'a Branch),
    Double(&'a StrayDouble),
    Launch(OccupancyLimit),
}

pub struct Fault<'a> {
    pub rule: Rule,
    pub subject: Subject<'a>,
    excess: Loads,
    /// For one launch.
    pub at_stake_ns: f64,
}

/// The faults of a launch that took `duration_ns` and has the loads `total`, with the most time at stake first.
pub fn find<'a>(device: &Device<'a>, total: Loads, duration_ns: f64) -> Vec<Fault<'a>> {
    let workload = device.workload;
    let accesses =
        workload.accesses.iter().filter_map(|it| Some((Subject::Access(it), of_access(device, it)?)));
    let branches = workload
        .branches
        .iter()
        .map(|it| (Subject::Branch(it), (Rule::DivergentBranch, of_branch(device, it))));
    let doubles = workload
        .stray_doubles
        .iter()
        .map(|it| (Subject::Double(it), (Rule::DoubleArithmetic, of_double(device, it))));
    let launch = of_launch(device, total, duration_ns)
        .map(|(limit, excess)| (Subject::Launch(limit), (Rule::LowOccupancy, excess)));
    let mut faults: Vec<_> = (accesses.chain(branches).chain(doubles).chain(launch))
        .map(|(subject, (rule, excess))| Fault { rule, subject, excess, at_stake_ns: 0.0 })
        .collect();

    // No fix makes a launch quicker than its useful bytes and its operations allow.
    let used_bytes = workload.arrays.iter().map(|array| array.used_bytes).sum();
    let floor_ns = ns_for(used_bytes, device.bytes_per_second)
        .max(ns_for(device.arithmetic().flops, device.peaks.flops_per_second));
    let working_ns = (duration_ns - device.peaks.launch_ns).max(0.0);
    let scale = ratio(working_ns, total.time_ns()).min(if device.is_gpu() {
        MAX_SCALE_ON_GPU
    } else {
        MAX_SCALE_ON_CPU
    });
    faults.sort_by_key(|fault| fault.rule);
    for of_rule in faults.chunk_by_mut(|one, other| one.rule == other.rule) {
        let excess: Loads = of_rule.iter().map(|fault| fault.excess).sum();
        let mut fixed = total - excess;
        Part::ALL.into_iter().for_each(|part| fixed[part] = fixed[part].max(0.0));
        let gain_ns = ((total.time_ns() - fixed.time_ns()) * scale).min(working_ns - floor_ns).max(0.0);
        let weight = |fault: &Fault<'_>| fault.excess.dot(total + fixed).max(0.0);
        let all_weight = of_rule.iter().map(weight).sum();
        of_rule.iter_mut().for_each(|fault| fault.at_stake_ns = gain_ns * ratio(weight(fault), all_weight));
    }
    faults.sort_by(|one, other| other.at_stake_ns.total_cmp(&one.at_stake_ns));
    faults
}

fn of_access(device: &Device<'_>, access: &Access) -> Option<(Rule, Loads)> {
    let (requests, loads) = (access.requests, device.access(access));
    let repeats = ratio(
        if device.is_gpu() && requests.stride == Some(0) { requests.count } else { requests.lanes },
        access.distinct_in_group,
    );
    if loads[Part::Atomics] > 0.5 * loads.time_ns() {
        return (repeats >= MIN_ATOMIC_REPEATS)
            .then_some((Rule::AtomicContention, loads * (1.0 - ATOMICS_AFTER_COMBINING)));
    }
    if requests.count == 0.0 || access.space == Space::Image {
        return None;
    }
    // The access as it would be if the bytes that it asks for lay together.
    let coalesced = |bytes: f64| {
        let mut ideal = Access { missed_bytes: access.missed_bytes.min(bytes), ..access.clone() };
        ideal.far_bytes = access.far_bytes * ratio(ideal.missed_bytes, access.missed_bytes);
        ideal.requests.passes = requests.ideal_passes;
        loads - device.access(&ideal)
    };
    if !device.is_gpu() {
        let is_wasteful = access.missed_bytes >= MIN_LINE_WASTE * requests.bytes;
        return is_wasteful.then(|| (Rule::UncoalescedAccess, coalesced(requests.bytes)));
    }
    if access.space == Space::Local {
        let least = if access.follows_data() { CHANCE_CONFLICT_DEGREE } else { MIN_CONFLICT_DEGREE };
        let rule =
            if access.kind == AccessKind::Atomic { Rule::AtomicContention } else { Rule::BankConflict };
        return (requests.conflict_degree() >= least).then(|| (rule, coalesced(0.0)));
    }
    if requests.sectors >= MIN_SECTOR_WASTE * requests.ideal_sectors {
        let ideal_bytes = requests.ideal_sectors * device.workload.sector_bytes as f64;
        return Some((Rule::UncoalescedAccess, coalesced(ideal_bytes) + device.memory(access)[1]));
    }
    let is_repeated = access.kind == AccessKind::Read
        && access.space == Space::Global
        && !access.follows_data()
        && access.executions >= MIN_READS_OF_ITEM * device.work_items()
        && requests.bytes >= MIN_REUSE * access.missed_bytes;
    (is_repeated && !is_blocked(device)).then_some((Rule::RepeatedRead, loads * (1.0 - READS_AFTER_TILING)))
}

/// Whether the kernel does much arithmetic on each value that it fetches, as a tuned matrix product does.
fn is_blocked(device: &Device<'_>) -> bool {
    let fetched: f64 = device.workload.accesses.iter().map(|access| access.requests.bytes).sum();
    device.arithmetic().flops >= BLOCKED_FLOPS_PER_BYTE * fetched
        && fetched >= MIN_READS_OF_ITEM * device.work_items()
}

fn of_branch(device: &Device<'_>, branch: &Branch) -> Loads {
    // A condition such as `id % (2 * s) == 0` goes when the work-items that take the branch are put side by side.
    let is_by_division = branch.splits.count >= 0.25 * branch.splits.runs;
    let issues = branch.splits.idle_issues + if is_by_division { branch.division_issues } else { 0.0 };
    let requests =
        if device.is_gpu() { device.passes(branch.splits.idle_requests) } else { Loads::default() };
    device.work(&Work { issues, ..Work::default() }, branch.executions) + requests
}

fn of_double(device: &Device<'_>, double: &StrayDouble) -> Loads {
    let in_float = Work { issues: double.work.issues + double.work.double_issues, ..Work::default() };
    device.work(&double.work, double.executions) - device.work(&in_float, double.executions)
}

/// What a launch would save if its work-groups filled the device.
fn of_launch(device: &Device<'_>, total: Loads, duration_ns: f64) -> Option<(OccupancyLimit, Loads)> {
    let (occupancy, items) = (device.occupancy, ratio(device.work_items(), device.workload.groups as f64));
    let is_tiny =
        items < f64::from(device.workload.sub_group_size).max(if device.is_gpu() { 64.0 } else { 16.0 });
    let limit = match occupancy.limited_by {
        _ if is_tiny && occupancy.busy_units > 0.5 => OccupancyLimit::GroupSize,
        Some(OccupancyLimit::LaunchSize) if !device.is_gpu() && occupancy.share <= 0.5 => {
            OccupancyLimit::LaunchSize
        }
        Some(limit) if device.is_gpu() && occupancy.share <= 0.26 => limit,
        _ => return None,
    };
    // The last stage of a reduction is small by nature, and costs little more than any launch.
    if limit == OccupancyLimit::LaunchSize && total.time_ns() < MIN_LAUNCHES_OF_WORK * device.peaks.launch_ns
    {
        return None;
    }
    // Such a kernel trades occupancy for independent instructions, which hide latency as well.
    if is_blocked(device) && occupancy.filled_lanes >= 0.99 && device.workload.private_memory_bytes > 0 {
        return None;
    }
    let mut fixed = total;
    let lanes = if limit == OccupancyLimit::GroupSize || limit == OccupancyLimit::LaunchSize {
        occupancy.filled_lanes
    } else {
        1.0
    };
    for part in [Part::FirstLevel, Part::Instructions, Part::Doubles] {
        fixed[part] *= lanes * occupancy.busy_units;
    }
    fixed[Part::SecondLevel] *= occupancy.busy_units;
    fixed[Part::Waiting] *= lanes * ratio(occupancy.sub_groups, occupancy.most_sub_groups).min(1.0);
    // More work-items only hide waits, and a part that is busy already would have the same work to do.
    let parts = [Part::Memory, Part::FirstLevel, Part::Instructions, Part::Doubles];
    if parts.into_iter().any(|part| fixed[part] >= BUSY_WITHOUT_MORE * duration_ns) {
        return None;
    }
    if limit == OccupancyLimit::GroupSize {
        fixed[Part::Dispatch] *= (items / GOOD_GROUP_SIZE).min(1.0);
    }
    Some((limit, total - fixed))
}
