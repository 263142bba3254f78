//! Puts into words the faults that have enough time at stake.

use clscope_workload::{Access, AccessKind, Branch, Excerpt, Space, StrayDouble};

use super::faults::{Fault, GOOD_GROUP_SIZE, Subject};
use super::loads::{Device, ratio};
use super::sites;
use crate::model::{Analysis, OccupancyLimit, Rule};
use crate::units::{bytes, count, counted};

/// The share of a launch's time that one rule's faults must cost. The model of a CPU is the rougher one.
const MIN_SHARE_ON_GPU: f64 = 0.15;
const MIN_SHARE_ON_CPU: f64 = 0.25;
/// A GPU's sectors and banks are counted exactly, and no estimate of the compiler's work goes into them.
const MIN_SHARE_OF_ACCESSES: f64 = 0.08;
/// Beside a rule's worst piece of advice, another is given only if it has this share of that one's stake.
const MIN_SHARE_OF_WORST: f64 = 0.3;
const MAX_OF_RULE: usize = 3;
/// How many sites a piece of advice quotes.
const MAX_QUOTED: usize = 4;

/// Advice for one shape of one kernel.
pub struct Piece {
    pub rule: Rule,
    pub at: Excerpt,
    pub message: String,
    pub evidence: Vec<String>,
    pub fix: String,
    /// For one launch.
    pub at_stake_ns: f64,
}

/// `faults` must have the most time at stake first.
pub fn pieces(device: &Device<'_>, kernel: &str, analysis: &Analysis, faults: &[Fault<'_>]) -> Vec<Piece> {
    // One change mends all the accesses to one array, and all the stray doubles.
    let topic = |fault: &Fault<'_>| match fault.subject {
        Subject::Access(access) if fault.rule != Rule::RepeatedRead => (fault.rule, access.array.clone(), 0),
        Subject::Branch(branch) => (fault.rule, branch.at.file.clone(), branch.at.line),
        _ => (fault.rule, String::new(), 0),
    };
    let mut groups: Vec<Vec<&Fault<'_>>> = Vec::new();
    for fault in faults.iter().filter(|fault| fault.at_stake_ns > 0.0) {
        match groups.iter_mut().find(|group| topic(group[0]) == topic(fault)) {
            Some(group) => group.push(fault),
            None => groups.push(vec![fault]),
        }
    }
    let stake = |group: &[&Fault<'_>]| group.iter().map(|fault| fault.at_stake_ns).sum::<f64>();
    groups.sort_by(|one, other| stake(other).total_cmp(&stake(one)));

    let least_share = |rule| match rule {
        _ if !device.is_gpu() => MIN_SHARE_ON_CPU,
        Rule::UncoalescedAccess | Rule::BankConflict => MIN_SHARE_OF_ACCESSES,
        _ => MIN_SHARE_ON_GPU,
    };
    let mut pieces: Vec<Piece> = Vec::new();
    for group in &groups {
        let (rule, at_stake_ns) = (group[0].rule, stake(group));
        let of_rule_ns: f64 = faults.iter().filter(|it| it.rule == rule).map(|it| it.at_stake_ns).sum();
        let earlier: Vec<_> = pieces.iter().filter(|piece| piece.rule == rule).collect();
        let is_minor =
            earlier.first().is_some_and(|worst| at_stake_ns < MIN_SHARE_OF_WORST * worst.at_stake_ns);
        if of_rule_ns < least_share(rule) * analysis.duration_ns as f64
            || is_minor
            || earlier.len() >= MAX_OF_RULE
        {
            continue;
        }
        let Words { at, what, fix } = words(device, analysis, group[0]);
        let quoted = group.iter().filter_map(|fault| sites::site(device, fault.subject)).take(MAX_QUOTED);
        let mut evidence: Vec<_> =
            quoted.map(|site| format!("{} `{}`: {}", site.place(), site.text, site.summary)).collect();
        if group.len() > MAX_QUOTED {
            evidence.push(format!("and {} like them", count((group.len() - MAX_QUOTED) as u64)));
        }
        evidence.push(format!("`{kernel}` is {}-bound: {}", analysis.bound.name(), analysis.verdict));
        evidence.push(format!(
            "a model of a {} puts this at {:.0}% of the launch's time on {}",
            analysis.model.name(),
            100.0 * ratio(at_stake_ns, analysis.duration_ns as f64),
            analysis.device
        ));
        let message = format!("{}:{}: in `{kernel}`, {what}", at.file, at.line);
        pieces.push(Piece { rule, at, message, evidence, fix, at_stake_ns });
    }
    pieces
}

struct Words {
    at: Excerpt,
    what: String,
    fix: String,
}

fn words(device: &Device<'_>, analysis: &Analysis, fault: &Fault<'_>) -> Words {
    let of_access = |access: &Access, (what, fix): (String, &str)| Words {
        at: access.at.clone(),
        what,
        fix: fix.to_owned(),
    };
    match (fault.subject, fault.rule) {
        (Subject::Access(access), Rule::BankConflict) => of_access(access, bank_conflict(access)),
        (Subject::Access(access), Rule::AtomicContention) => of_access(access, atomic_contention(access)),
        (Subject::Access(access), Rule::RepeatedRead) => of_access(access, repeated_read(access)),
        (Subject::Access(access), _) if device.is_gpu() => of_access(access, uncoalesced_on_gpu(access)),
        (Subject::Access(access), _) => of_access(access, uncoalesced_on_cpu(access)),
        (Subject::Branch(branch), _) => divergent_branch(branch),
        (Subject::Double(double), _) => stray_double(device, double),
        (Subject::Launch(limit), _) => low_occupancy(device, analysis, limit),
    }
}

const STRUCT_OF_ARRAYS: &str = "Keep each member or component in an array of its own, or access whole aligned vectors such as float4, \
                                so that neighbouring work-items use neighbouring addresses.";
const SORT_INDICES: &str = "The addresses depend on data. Sort or renumber the data so that neighbouring work-items use \
                            neighbouring addresses, or let a whole sub-group share each row or list.";

/// Whether an access with this stride looks like one to a member of an array of structs.
fn is_to_struct(access: &Access, stride: i64) -> bool {
    let names_member = access.at.text.contains("].") || access.at.text.contains("->");
    stride.unsigned_abs() <= if names_member { 1024 } else { 32 }
}

fn uncoalesced_on_gpu(access: &Access) -> (String, &'static str) {
    let (text, times) = (&access.at.text, ratio(access.requests.sectors, access.requests.ideal_sectors));
    let verb = if access.kind == AccessKind::Read { "reads" } else { "writes" };
    let how = match access.requests.stride {
        Some(0) | None => "scattered addresses".to_owned(),
        Some(stride) => format!("with a stride of {}", bytes(stride.unsigned_abs())),
    };
    let fix = match access.requests.stride {
        Some(0) | None if access.is_indirect => SORT_INDICES,
        Some(stride) if stride != 0 && is_to_struct(access, stride) => STRUCT_OF_ARRAYS,
        _ => {
            "Let work-items whose `get_global_id(0)` differs by one use neighbouring addresses: swap the dimensions, or \
              step through a loop by the number of work-items. If both directions are needed, as in a transpose, pass a \
              tile through local memory."
        }
    };
    (format!("`{text}` {verb} {how}, which takes {times:.0} times the sectors that it needs"), fix)
}

fn uncoalesced_on_cpu(access: &Access) -> (String, &'static str) {
    let used = 100.0 * ratio(access.requests.bytes, access.missed_bytes);
    let (how, fix) = match access.requests.stride {
        Some(0) | None if access.is_indirect => ("jumps about".to_owned(), SORT_INDICES),
        stride => (
            stride
                .filter(|&it| it != 0)
                .map_or("jumps about".to_owned(), |it| format!("steps by {}", bytes(it.unsigned_abs()))),
            if stride.is_some_and(|it| is_to_struct(access, it)) {
                STRUCT_OF_ARRAYS
            } else {
                "A CPU runs one work-item after another, so let each walk through consecutive addresses: swap the loops \
                 or the dimensions, transpose the array, or work in tiles that fit the cache."
            },
        ),
    };
    (format!("`{}` {how}, and uses {used:.0}% of each cache line that it fetches", access.at.text), fix)
}

fn bank_conflict(access: &Access) -> (String, &'static str) {
    let fix = match access.requests.stride {
        Some(stride) if access.at.text.contains("][") || stride.unsigned_abs() >= 64 => {
            "Pad each row of the array by one element, as in `tile[32][33]`, or swap its indices, so that neighbouring \
             work-items use different banks."
        }
        _ => {
            "Let neighbouring work-items use neighbouring words, as in `a[id]` and `a[id + s]`, or leave out one word in \
              every 32."
        }
    };
    (
        format!(
            "`{}` has {:.0}-way bank conflicts in local memory",
            access.at.text,
            access.requests.conflict_degree()
        ),
        fix,
    )
}

fn atomic_contention(access: &Access) -> (String, &'static str) {
    let fix = match access.space {
        Space::Local => {
            "Add up in a private variable first, keep several copies of each counter, or reduce in a tree."
        }
        _ => {
            "Add up in private or local memory first, over many elements for each work-group, and then make one global \
              atomic for each address."
        }
    };
    (
        format!(
            "the work-items take turns at `{}`, because many of them use the same address",
            access.at.text
        ),
        fix,
    )
}

fn repeated_read(access: &Access) -> (String, &'static str) {
    let times = ratio(access.requests.bytes, access.missed_bytes.max(1.0)).min(access.executions);
    (
        format!(
            "`{}` reads each value {} times from the cache, and does little with it",
            access.at.text,
            count(times as u64)
        ),
        "Let each work-item compute several results from the values that it has read, and let the work-group share \
         tiles of the input in local memory.",
    )
}

fn divergent_branch(branch: &Branch) -> Words {
    let (text, idle) = (&branch.at.text, 100.0 * branch.splits.idle_lanes());
    let (what, fix) = match branch.is_loop {
        true => (
            format!(
                "the work-items of a sub-group leave `{text}` at different times, and {idle:.0}% of the lanes then idle"
            ),
            "Give neighbouring work-items equal amounts of work: sort or renumber the items by their number of turns, \
             or let a sub-group share each long one.",
        ),
        false => (
            format!(
                "the work-items of a sub-group go different ways at `{text}`, and {idle:.0}% of the lanes then idle"
            ),
            "Let neighbouring work-items go the same way: choose by `id < n` and not by `id % n`, or sort the data by \
             the condition.",
        ),
    };
    Words { at: branch.at.clone(), what, fix: fix.to_owned() }
}

fn stray_double(device: &Device<'_>, double: &StrayDouble) -> Words {
    let slower = ratio(device.peaks.flops_per_second, device.peaks.double_flops_per_second);
    let cost = match slower {
        1.5.. => format!(", which has 1/{slower:.0} of the speed of float here and needs conversions"),
        _ => ", which needs conversions".to_owned(),
    };
    let quoted = |names: Vec<&str>| {
        names.iter().take(MAX_QUOTED).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
    };
    if let Some(first) = double.literals.first() {
        let suffix = if first.starts_with("M_") { "_F" } else { "f" };
        let literals = quoted(double.literals.iter().map(String::as_str).collect());
        let what = format!("for want of a suffix on {literals}, the line computes in double{cost}");
        let fix = format!(
            "Write `{first}{suffix}`, and likewise for the other literals, or build with `-cl-single-precision-constant`."
        );
        return Words { at: double.at.clone(), what, fix };
    }
    let fix = "Use float variables and literals, unless the result needs the precision.".to_owned();
    match double.variables.first() {
        Some(first) => {
            let names = quoted(double.variables.iter().map(|variable| variable.text.as_str()).collect());
            Words {
                at: first.clone(),
                what: format!("float data is computed in double by way of {names}{cost}"),
                fix,
            }
        }
        None => Words { at: double.at.clone(), what: format!("float data is computed in double{cost}"), fix },
    }
}

fn low_occupancy(device: &Device<'_>, analysis: &Analysis, limit: OccupancyLimit) -> Words {
    let (workload, resources) = (device.workload, &analysis.resources);
    let items = counted(workload.group_size.into_iter().fold(1, u64::saturating_mul), "work-item");
    let fill = format!("{:.0}% of the device", 100.0 * resources.occupancy);
    let held = format!(
        "so a compute unit holds {}, which fills {fill}",
        counted(device.occupancy.groups_per_unit, "work-group")
    );
    let (what, fix) = match limit {
        OccupancyLimit::GroupSize => (
            match device.is_gpu() {
                true => format!("work-groups of {items} fill {fill}"),
                false => format!(
                    "work-groups of {items} are too small to pay for starting them, or to fill vectors"
                ),
            },
            format!(
                "Launch it with a local size of about {GOOD_GROUP_SIZE}, and make the kernel allow that."
            ),
        ),
        OccupancyLimit::LocalMemory => (
            format!(
                "each work-group of {items} takes {} of local memory, {held}",
                bytes(resources.local_memory_bytes)
            ),
            "Use less local memory, or give the work-group more work-items that share it.".to_owned(),
        ),
        OccupancyLimit::Registers => (
            format!("each work-item takes {} registers, {held}", resources.registers.unwrap_or(0)),
            "Keep fewer values alive at once: shrink private arrays, unroll less, or split the kernel."
                .to_owned(),
        ),
        OccupancyLimit::LaunchSize => (
            format!("a launch of {} of {items} fills {fill}", counted(workload.groups, "work-group")),
            format!(
                "Spread the work over more work-groups, each with less to do. The device has {}.",
                counted(device.machine.compute_units.into(), "compute unit")
            ),
        ),
    };
    let at = workload
        .largest_local
        .as_ref()
        .filter(|_| limit == OccupancyLimit::LocalMemory)
        .unwrap_or(&workload.heading);
    Words { at: at.clone(), what, fix }
}
