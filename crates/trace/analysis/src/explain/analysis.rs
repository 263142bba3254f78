//! The analysis of one shape of launch, from its counts and its times.

use clscope_workload::{Access, AccessKind, Space};

use super::advice::{self, Piece};
use super::faults::Subject;
use super::loads::{Device, ns_for, ratio};
use super::shapes::{Shape, duration_ns};
use super::stored::Counted;
use super::verdict::{self, Shares};
use super::{faults, sites};
use crate::model::{Analysis, Model, OccupancyLimit, Resources};
use crate::units::duration;

/// A launch whose time is within this factor of its shape's median is taken to have done the same work.
const SAME_WORK: f64 = 2.0;

/// `command` is the launch that was counted. The stakes of the advice are for all launches of the shape.
pub fn of(model: &Model, shape: &Shape, command: u32, counted: &Counted) -> (Analysis, Vec<Piece>) {
    let (device, workload) = (Device::new(counted), &counted.workload);
    let mut notes = Vec::new();
    let own_ns = duration_ns(model, command);
    let factor = ratio(own_ns as f64, shape.median_ns as f64);
    let (total, work) = (device.total(), device.arithmetic());
    // A first launch is often slow for reasons of the driver's. Its time counts only if its work cannot fit the median.
    let is_warming_up = shape.commands[0] == command && total.time_ns() < SAME_WORK * shape.median_ns as f64;
    let is_unusual = own_ns > 0 && (factor < 1.0 / SAME_WORK || factor > SAME_WORK && !is_warming_up);
    if is_unusual {
        let [own, median] = [own_ns, shape.median_ns].map(duration);
        notes.push(format!(
            "the launch that was counted took {own}, and the median is {median}, so others may do other work"
        ));
    }
    let duration_ns = if is_unusual { own_ns } else { shape.median_ns }.max(1);
    let time_ns = duration_ns as f64;
    let launches = (shape.total_ns as f64 / time_ns).min(shape.commands.len() as f64);

    let peaks = device.peaks;
    let arithmetic_ns = ns_for(work.flops - work.double_flops, peaks.flops_per_second)
        + ns_for(work.double_flops, peaks.double_flops_per_second);
    let shares = Shares {
        bandwidth: ns_for(device.memory_bytes, peaks.bytes_per_second) / time_ns,
        compute: arithmetic_ns / time_ns,
    };
    if shares.bandwidth > 1.1 {
        notes.push(
            "it beats the bandwidth of the device's memory, so its data were in a cache, or the device was busy when it was measured (see --remeasure)".to_owned(),
        );
    }
    if shares.compute > 1.1 {
        notes.push(
            "it beats the peak of arithmetic, so its compiler removed operations, or the device was busy when it was measured (see --remeasure)"
                .to_owned(),
        );
    }
    let is_counter = |access: &Access| {
        access.kind == AccessKind::Atomic
            && access.space == Space::Global
            && !access.is_indirect
            && access.hottest_line > 0.0
            && access.requests.stride.is_none_or(|stride| stride == 0)
    };
    if workload.counted_groups < workload.groups
        && workload.depends_on_data
        && workload.accesses.iter().any(is_counter)
    {
        notes.push(
            "if its work-groups take their work from a shared counter, the counts of a sample are too high"
                .to_owned(),
        );
    }
    if workload.accesses.is_empty() && workload.counted_groups < workload.groups {
        notes.push(
            "no work-group of the sample touched memory, so the few that do its work were missed".to_owned(),
        );
    }
    if shape.launch.local.is_none() {
        notes.push(
            "the driver chose the size of its work-groups, and may have chosen another than the one counted"
                .to_owned(),
        );
    }

    let (bound, verdict) = verdict::bound(&device, total, time_ns, shares);
    let mut faults = faults::find(&device, total, time_ns);
    // If the driver chose the work-groups, only the number of work-items is known, and only a GPU is judged by that.
    faults.retain(|fault| match fault.subject {
        Subject::Launch(limit) if shape.launch.local.is_none() => {
            limit == OccupancyLimit::LaunchSize && device.is_gpu()
        }
        _ => true,
    });
    let sites = sites::ranked(&device, total, &faults, launches);
    let bytes = |is_local: bool| {
        let accesses = workload.accesses.iter().filter(|access| (access.space == Space::Local) == is_local);
        accesses.map(|access| access.bytes).sum::<f64>().round() as u64
    };
    let analysis = Analysis {
        bound,
        verdict,
        device: counted.machine.name.clone(),
        model: counted.machine.kind,
        peaks: *peaks,
        launch: shape.launch,
        group_size: workload.group_size,
        groups: workload.groups,
        counted_groups: workload.counted_groups,
        launches: shape.commands.len() as u64,
        total_ns: shape.total_ns,
        duration_ns,
        command,
        commands: shape.commands.clone(),
        global_bytes: bytes(false),
        memory_bytes: device.memory_bytes.round() as u64,
        local_bytes: bytes(true),
        flops: work.flops.round() as u64,
        double_flops: work.double_flops.round() as u64,
        integer_operations: work.integer_operations.round() as u64,
        intensity: ratio(work.flops, device.memory_bytes),
        flops_per_second: 1e9 * work.flops / time_ns,
        bytes_per_second: 1e9 * device.memory_bytes / time_ns,
        compute_share: shares.compute,
        bandwidth_share: shares.bandwidth,
        utilisation: verdict::utilisation(&device, total, time_ns),
        resources: Resources {
            local_memory_bytes: workload.local_memory_bytes,
            private_memory_bytes: counted.private_memory_bytes.unwrap_or(workload.private_memory_bytes),
            registers: counted.registers,
            occupancy: device.occupancy.share,
            limited_by: device.occupancy.limited_by,
        },
        source: sites::listings(&device, total, &sites),
        sites,
        notes,
    };
    let mut pieces = advice::pieces(&device, model.text(shape.kernel), &analysis, &faults);
    pieces.iter_mut().for_each(|piece| piece.at_stake_ns *= launches);
    (analysis, pieces)
}
