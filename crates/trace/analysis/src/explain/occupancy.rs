//! How many work-groups a compute unit holds at once, and what keeps it from holding more.

use super::stored::Counted;
use crate::model::{DeviceKind, OccupancyLimit};

/// Taken for a GPU that does not say how many work-items a compute unit holds.
const ASSUMED_WORK_ITEMS: u64 = 1024;
/// Registers are handed out in multiples of this for each work-item.
const REGISTER_STEP: u64 = 8;

#[derive(Clone, Copy)]
pub struct Occupancy {
    /// The share of the device's room for work-items that is filled.
    pub share: f64,
    pub limited_by: Option<OccupancyLimit>,
    /// How many work-groups a compute unit has room for.
    pub groups_per_unit: u64,
    /// The sub-groups that the whole device runs at once, and the most that it could.
    pub sub_groups: f64,
    pub most_sub_groups: f64,
    /// The share of compute units that have a work-group.
    pub busy_units: f64,
    /// The share of its sub-groups' lanes that a work-group fills.
    pub filled_lanes: f64,
}

impl Occupancy {
    pub fn of(counted: &Counted) -> Self {
        let Counted { machine, workload, .. } = counted;
        let units = u64::from(machine.compute_units.max(1));
        let lanes = u64::from(workload.sub_group_size.max(1));
        let items = workload.group_size.into_iter().fold(1, u64::saturating_mul).clamp(1, 1 << 32);
        let (padded, groups) = (items.next_multiple_of(lanes), workload.groups.max(1));
        let (busy_units, filled_lanes) =
            (groups.min(units) as f64 / units as f64, items as f64 / padded as f64);
        if machine.kind == DeviceKind::Cpu {
            let limited_by = (groups < units).then_some(OccupancyLimit::LaunchSize);
            let (sub_groups, most_sub_groups) = (groups.min(units) as f64, units as f64);
            return Self {
                share: busy_units,
                limited_by,
                groups_per_unit: 1,
                sub_groups,
                most_sub_groups,
                busy_units,
                filled_lanes,
            };
        }

        let room = machine.room;
        let work_items = if room.work_items == 0 { ASSUMED_WORK_ITEMS } else { room.work_items };
        let fit =
            |room: u64, needed: u64| room.checked_div(needed).filter(|_| room > 0).unwrap_or(u64::MAX).max(1);
        let registers = u64::from(counted.registers.unwrap_or(0)).next_multiple_of(REGISTER_STEP);
        let limits = [
            (fit(work_items, padded).min(fit(room.groups, 1)), OccupancyLimit::GroupSize),
            (fit(room.local_memory_bytes, workload.local_memory_bytes), OccupancyLimit::LocalMemory),
            (fit(room.registers, registers.saturating_mul(padded)), OccupancyLimit::Registers),
        ];
        let (groups_per_unit, limit) = limits.into_iter().min_by_key(|limit| limit.0).unwrap_or(limits[0]);
        let resident = groups_per_unit.saturating_mul(units).min(groups) as f64;
        let capacity = work_items as f64 * units as f64;
        let share = (resident * items as f64 / capacity).min(1.0);
        let is_small_launch = (groups as f64) < groups_per_unit as f64 * units as f64;
        Self {
            share,
            limited_by: (share < 0.95).then_some(if is_small_launch {
                OccupancyLimit::LaunchSize
            } else {
                limit
            }),
            groups_per_unit,
            sub_groups: resident * (padded / lanes) as f64,
            most_sub_groups: capacity / lanes as f64,
            busy_units,
            filled_lanes,
        }
    }
}
