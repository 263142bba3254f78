//! Warns when a read or a map gives the host bytes that nothing has written.
//!
//! Whether the host uses them cannot be seen. So the padding of structs and 3-vectors does not count, each object is
//! reported once, and nothing is said when an earlier finding may be the cause.

use std::ops::Range;
use std::sync::atomic::Ordering;

use clscope_findings::HostFault;

use super::rows::DeviceRows;
use crate::memory::Storage;
use crate::origin::Origin;
use crate::{host_rules, process};

const CHUNK: usize = 1024;

/// Checks the rows that the command from `origin` hands to the host.
///
/// `mirror` is the address that a read has put them at, if no command had used the object before. Libraries that keep
/// a host copy of each object fetch even a new one, fill it and write it back, so that warning waits for the write.
pub fn check(place: &DeviceRows, origin: &Origin, mirror: Option<usize>) {
    let (view, storage) = (&place.view, &place.view.storage);
    let hull = storage.offsets(&place.rect.hull());
    if storage.allocation().is_surely_defined(hull.start, hull.len())
        || !(host_rules::are_checked() && process::settings().uninitialized)
        || host_rules::results_are_spoilt()
        || storage.was_read_unwritten.load(Ordering::Relaxed)
    {
        return;
    }
    let Some(run) = place.rows().find_map(|row| first_unwritten(storage, row)) else { return };
    if origin.site.prepares_command_group() {
        return;
    }
    storage.was_read_unwritten.store(true, Ordering::Relaxed);
    let fault = HostFault::UnwrittenRead {
        function: origin.function.name().to_owned(),
        offset: (run.start - view.window().start) as u64,
        size: run.len() as u64,
    };
    let report = origin.report(host_rules::detail(fault, &view.label)).about(Some(&view.label));
    let report = report.habit("reading back unwritten bytes");
    match mirror {
        Some(address) => *storage.held_read_back.lock() = Some((address, report.hold())),
        None => report.send(),
    }
}

/// Hears that the host has written `place` from the address `source`.
pub fn note_write(place: &DeviceRows, source: usize) {
    let storage = &place.view.storage;
    if storage.was_read_unwritten.load(Ordering::Relaxed)
        && let Some((_, finding)) = storage.held_read_back.lock().take_if(|(mirror, _)| *mirror == source)
    {
        process::reporter().withdraw(finding);
        storage.was_read_unwritten.store(false, Ordering::Relaxed);
    }
}

/// The first run of unwritten bytes in `row` that does not begin with padding.
fn first_unwritten(storage: &Storage, row: Range<usize>) -> Option<Range<usize>> {
    let (allocation, records) = (storage.allocation(), storage.records.lock().clone());
    let is_padding = |offset| records.as_ref().is_some_and(|it| it.is_padding(storage.address() + offset));
    let (mut start, mut buffer) = (None, [0; CHUNK]);
    for at in row.clone().step_by(CHUNK) {
        let bits = &mut buffer[..CHUNK.min(row.end - at)];
        if start.is_none() && allocation.is_surely_defined(at, bits.len()) {
            continue;
        }
        allocation.undefined_bits(at, bits);
        if start.is_some() && *bits == [!0; CHUNK] {
            continue;
        }
        for (offset, &bits) in (at..).zip(bits.iter()) {
            match start {
                None if bits == !0 && !is_padding(offset) => start = Some(offset),
                Some(start) if bits != !0 => return Some(start..offset),
                _ => {}
            }
        }
    }
    start.map(|start| start..row.end)
}
