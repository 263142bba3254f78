//! The ranked list of a launch's accesses and branches, and its source with the cost of each line.

use clscope_workload::{Access, AccessKind, Branch, Excerpt, Memory, Space, StrayDouble};
use rustc_hash::FxHashMap;

use super::faults::{Fault, Subject};
use super::loads::{Device, Loads, ratio};
use crate::model::{ListedLine, Listing, Site, SiteKind};
use crate::units;

/// How many sites an analysis lists.
const MAX_SITES: usize = 200;

/// The sites, by their time at stake and then by their cost. `launches` is how many launches the stakes are for.
pub fn ranked(device: &Device<'_>, total: Loads, faults: &[Fault<'_>], launches: f64) -> Vec<Site> {
    let at_fault = faults.iter().filter_map(|fault| {
        let at_stake_ns = (fault.at_stake_ns * launches) as u64;
        Some(Site { at_stake_ns, rule: Some(fault.rule), ..site(device, fault.subject)? })
    });
    let has_fault = |access: &Access| {
        faults.iter().any(|fault| matches!(fault.subject, Subject::Access(it) if std::ptr::eq(it, access)))
    };
    let cost = |access: &Access| (device.access(access) + device.memory(access)[0]).dot(total);
    let mut others: Vec<_> =
        device.workload.accesses.iter().filter(|it| !has_fault(it)).map(|it| (cost(it), it)).collect();
    others.sort_by(|one, other| other.0.total_cmp(&one.0));
    at_fault.chain(others.into_iter().map(|(_, access)| of_access(device, access))).take(MAX_SITES).collect()
}

pub fn site(device: &Device<'_>, subject: Subject<'_>) -> Option<Site> {
    match subject {
        Subject::Access(access) => Some(of_access(device, access)),
        Subject::Branch(branch) => Some(of_branch(branch)),
        Subject::Double(double) => Some(of_double(double)),
        Subject::Launch(_) => None,
    }
}

fn plain(kind: SiteKind, at: &Excerpt, executions: f64, summary: String) -> Site {
    let Excerpt { file, line, column, text } = at.clone();
    Site {
        kind,
        file,
        line,
        column,
        text,
        space: None,
        array: None,
        executions: executions.round() as u64,
        at_stake_ns: 0,
        rule: None,
        summary,
        stride_bytes: None,
        sectors_per_request: None,
        ideal_sectors_per_request: None,
        conflict_degree: None,
        idle_lanes: None,
    }
}

fn of_access(device: &Device<'_>, access: &Access) -> Site {
    let (requests, lanes) = (access.requests, device.workload.sub_group_size);
    let kind = match access.kind {
        AccessKind::Read => SiteKind::Read,
        AccessKind::Write => SiteKind::Write,
        AccessKind::Atomic => SiteKind::Atomic,
    };
    let (space, memory) = match access.space {
        Space::Global => ("global", Some(Memory::Sectors)),
        Space::Constant => ("constant", Some(Memory::Sectors)),
        Space::Local => ("local", Some(Memory::Banks)),
        Space::Image => ("image", None),
    };
    let memory = memory.filter(|_| device.is_gpu() && requests.count > 0.0);
    let summary = match memory {
        Some(memory) => requests.describe(memory, lanes),
        None if requests.count == 0.0 => {
            "a compiler merges it with another access, or moves it out of its loop".to_owned()
        }
        None if device.is_gpu() || access.space == Space::Local => units::bytes(access.bytes as u64),
        None if access.missed_bytes == 0.0 => {
            format!("{}, to lines that are in the cache already", requests.describe_stride())
        }
        None => {
            let [fetched, asked] =
                [access.missed_bytes, requests.bytes].map(|bytes| units::bytes(bytes as u64));
            format!(
                "{}, fetches {fetched} of cache lines for the {asked} that it uses",
                requests.describe_stride()
            )
        }
    };
    let mean = |sum: f64| (memory == Some(Memory::Sectors)).then(|| sum / requests.count);
    Site {
        space: Some(space),
        array: Some(access.array.clone()).filter(|name| !name.is_empty()),
        stride_bytes: requests.stride,
        sectors_per_request: mean(requests.sectors),
        ideal_sectors_per_request: mean(requests.ideal_sectors),
        conflict_degree: (memory == Some(Memory::Banks)).then(|| requests.conflict_degree()),
        idle_lanes: (lanes > 1 && requests.count > 0.0).then(|| requests.idle_lanes(lanes)),
        ..plain(kind, &access.at, access.executions, summary)
    }
}

fn of_branch(branch: &Branch) -> Site {
    let site = plain(SiteKind::Branch, &branch.at, branch.executions, branch.splits.describe());
    Site { idle_lanes: Some(branch.splits.idle_lanes()), ..site }
}

fn of_double(double: &StrayDouble) -> Site {
    let summary = match double.work.double_flops as u64 {
        0 => "converts to or from double".to_owned(),
        flops => format!("{} in double", units::flops(flops as f64)),
    };
    plain(SiteKind::Double, &double.at, double.executions, summary)
}

/// The source, with each line's share of the time. That is how much the time would grow if the line cost a little more.
pub fn listings(device: &Device<'_>, total: Loads, sites: &[Site]) -> Vec<Listing> {
    let mut by_line: FxHashMap<(&str, u32), ListedLine> = FxHashMap::default();
    for access in &device.workload.accesses {
        let line = by_line.entry((&access.at.file, access.at.line)).or_default();
        let bytes = if access.space == Space::Local { &mut line.local_bytes } else { &mut line.global_bytes };
        *bytes = bytes.saturating_add(access.bytes.round() as u64);
        line.share += (device.access(access) + device.memory(access)[0]).dot(total);
    }
    for site in sites {
        let line = by_line.entry((&site.file, site.line)).or_default();
        line.at_stake_ns = line.at_stake_ns.saturating_add(site.at_stake_ns);
    }
    let whole = (total - device.dispatch()).dot(total);
    let listings = device.workload.files.iter().map(|file| {
        let lines = file.lines.iter().map(|line| {
            let of_sites = by_line.remove(&(&file.name, line.number)).unwrap_or_default();
            ListedLine {
                line: line.number,
                text: line.text.clone(),
                executions: line.executions.round() as u64,
                flops: line.work.flops.round() as u64,
                share: ratio(of_sites.share + device.work(&line.work, line.executions).dot(total), whole),
                ..of_sites
            }
        });
        Listing { file: file.name.clone(), lines: lines.collect() }
    });
    listings.collect()
}
