//! Finds the host's writes to memory that is the device's at the time.
//!
//! The host can reach a `CL_MEM_USE_HOST_PTR` array, coarse-grained SVM, and whatever lies in and near a mapping that
//! it has or once had. Those bytes are recorded whenever the device has changed them or takes them back, and compared
//! before it uses them again. A write that changes no value is missed, and has no effect.
//!
//! A program may change its own array while the object lives, if it then writes the object or never uses those bytes
//! again. So a change there counts only when a command reads the bytes.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use clscope_findings::{HostFault, HostRole, HostWrite, ObjectKind};
use rangemap::RangeMap;

use super::exposure::Exposure;
use super::invalidation::Marked;
use super::mappings::{MapPurpose, Mapping, MappingSet};
use super::storage::{LENT, Sharing};
use super::view::View;
use crate::host_memory::ends_are_readable;
use crate::label::Kind;
use crate::origin::Origin;
use crate::region::{Ranges, intersection, overlap};
use crate::report::Report;
use crate::sanitizer::{self, Lifted};
use crate::sync::Mutex;
use crate::{host_rules, process};

/// How far from a mapping a stray write is looked for.
const MARGIN: usize = 4096;

/// The latest write through a `CL_MEM_USE_HOST_PTR` object.
#[derive(Clone, PartialEq, Eq)]
struct LentWrite {
    /// The object's number, and the id of its storage.
    object: u64,
    storage: u64,
    /// How many such storages had been made by then.
    made_before: u64,
}

static LENT_WRITES: LazyLock<Mutex<RangeMap<usize, LentWrite>>> = LazyLock::new(Mutex::default);

fn key_of(mapping: &Arc<Mapping>) -> usize {
    Arc::as_ptr(mapping).addr()
}

fn surroundings(mapping: &Mapping) -> Range<usize> {
    let hull = mapping.ranges.hull();
    hull.start.saturating_sub(MARGIN)..hull.end + MARGIN
}

/// The bytes of `addresses` that the host has changed behind the device's back.
pub fn changes(view: &View, addresses: &Range<usize>) -> Ranges {
    view.storage.with_exposure(|exposure, _| exposure.snapshot.changes(addresses)).unwrap_or_default()
}

/// Reports the changes in `ranges`, which the command from `origin` is about to read.
pub fn before_read(view: &View, ranges: &Ranges, origin: &Origin) {
    if view.storage.is_exposed()
        && let Some(changed) = changes(view, &ranges.hull()).first_overlap(ranges)
    {
        origin.blame(stray_write(view, changed.start, None)).send();
    }
}

/// Hears that a command has written, or may have written, `addresses`.
pub fn after_write(view: &View, addresses: &Range<usize>) {
    let is_exposed =
        view.storage.with_exposure(|exposure, active| exposure.record(addresses, active)).is_some();
    if is_exposed && view.storage.is_lent() && !addresses.is_empty() {
        let (object, storage) = (view.label.number, view.storage.lent_id);
        let write = LentWrite { object, storage, made_before: LENT.load(Ordering::Relaxed) };
        let mut writes = LENT_WRITES.lock();
        let known = writes.get_key_value(&addresses.start);
        if !known.is_some_and(|(run, known)| addresses.end <= run.end && *known == write) {
            writes.insert(addresses.clone(), write);
        }
    }
}

/// Hears that the host's array has been brought up to date at `addresses`.
pub fn after_fetch(view: &View, addresses: &Range<usize>) {
    view.storage.with_exposure(|exposure, active| exposure.record(addresses, active));
}

/// Checks the bytes that a map, which is not active yet, is about to hand to the host.
pub fn before_map(view: &View, mapping: &Mapping, origin: &Origin) {
    match view.storage.sharing {
        Sharing::Lent(_) if mapping.purpose == MapPurpose::Overwrite => {}
        Sharing::Lent(_) if !ends_are_readable(&mapping.ranges.hull()) => {}
        Sharing::Lent(_) => before_read(view, &mapping.ranges, origin),
        _ => before_read(view, &surroundings(mapping).into(), origin),
    }
}

/// Hands the host the bytes of a mapping that has just become active.
pub fn after_map(view: &View, mapping: &Arc<Mapping>) {
    let (storage, around) = (&view.storage, intersection(&surroundings(mapping), &view.storage.extent()));
    storage.expose();
    storage.with_exposure(|exposure, active| {
        let rows = mapping.ranges.as_slice();
        if storage.is_lent() {
            if !mapping.for_writing() && ends_are_readable(&mapping.ranges.hull()) {
                exposure.record(&mapping.ranges.hull(), active);
            }
        } else {
            let reach = if exposure.reach.is_empty() { &around } else { &exposure.reach };
            exposure.reach = reach.start.min(around.start)..reach.end.max(around.end);
            exposure.snapshot.gaps(&around).iter().for_each(|gap| exposure.record(gap, active));
            if mapping.purpose == MapPurpose::Overwrite && process::settings().uninitialized {
                let marked = Marked::new(&storage.allocation(), rows.iter().map(|row| storage.offsets(row)));
                exposure.marked.insert(key_of(mapping), marked);
            }
        }
        if mapping.for_writing() {
            rows.iter().for_each(|row| exposure.snapshot.forget(row.clone()));
        }
    });
    poison_unmapped(view, &around);
}

/// Checks what the host did with a mapping that is no longer active, and takes its bytes back.
pub fn after_unmap(view: &View, mapping: &Arc<Mapping>, origin: &Origin) {
    let (storage, hull) = (&view.storage, mapping.ranges.hull());
    if storage.is_lent() && !ends_are_readable(&hull) {
        return;
    }
    let changed = match (storage.is_lent(), mapping.for_writing()) {
        (true, true) => None,
        (true, false) => changes(view, &hull).first_overlap(&mapping.ranges),
        (false, _) => changes(view, &surroundings(mapping)).as_slice().first().cloned(),
    };
    if let Some(changed) = changed {
        origin.blame(stray_write(view, changed.start, Some(mapping))).send();
    }
    storage.with_exposure(|exposure, _| {
        exposure.last_unmapped = Some(mapping.clone());
        if let Some(marked) = exposure.marked.remove(&key_of(mapping)) {
            marked.undefine_unwritten(&storage.allocation());
        }
    });
    if mapping.for_writing() {
        after_write(view, &hull);
    }
    poison_unmapped(view, &hull);
}

/// Checks the simulator's own memory for the last time, as the program frees it or exits.
pub fn before_free(view: &View) {
    let storage = &view.storage;
    if storage.is_lent() || !storage.is_exposed() {
        return;
    }
    let _lifted = Lifted::new(storage.extent());
    let changed = changes(view, &storage.extent());
    // Programs release objects that are still mapped, and what they wrote to those has no effect.
    let is_mapped = |run: &&Range<usize>| storage.mappings.lock().active.at(run).next().is_some();
    if let Some(run) = changed.as_slice().iter().find(|run| !is_mapped(run)) {
        let report = stray_write(view, run.start, None);
        view.label
            .released
            .get()
            .into_iter()
            .fold(report, |report, site| report.site(HostRole::Call, site))
            .send();
    }
}

/// Has a sanitizer guard the simulator's own memory at `addresses`, except what is mapped.
fn poison_unmapped(view: &View, addresses: &Range<usize>) {
    if sanitizer::is_present() && !view.storage.is_lent() {
        view.storage.with_exposure(|_, active| {
            let mut mapped: Vec<_> =
                active.at(addresses).flat_map(|mapping| mapping.ranges.as_slice()).cloned().collect();
            mapped.sort_unstable_by_key(|row| row.start);
            let mapped: Ranges = mapped.into_iter().collect();
            mapped.gaps_in(addresses.clone()).for_each(sanitizer::forbid);
            mapped.as_slice().iter().cloned().for_each(sanitizer::allow);
        });
    }
}

/// The finding for a change at `address`, which is then accepted with all the others, so that it is made only once.
/// `ending` is the mapping at whose unmap it was found.
pub fn stray_write(view: &View, address: usize, ending: Option<&Arc<Mapping>>) -> Report {
    let (storage, byte) = (&view.storage, address..address + 1);
    let has_byte = |mapping: &Arc<Mapping>| mapping.ranges.as_slice().iter().any(|row| overlap(row, &byte));
    let classify = |exposure: &mut Exposure, active: &MappingSet| {
        let is_near = |mapping: &&Arc<Mapping>| surroundings(mapping).contains(&address);
        let near = address.saturating_sub(MARGIN)..address + MARGIN;
        let reading = ending.filter(|it| has_byte(it)).or_else(|| active.read_only_at(&byte).next());
        let beside = ending.or_else(|| active.at(&near).next());
        let found = match (reading, beside, exposure.last_unmapped.as_ref().filter(is_near)) {
            (Some(mapping), ..) if mapping.is_pinned && !storage.has_been_used() => {
                (HostWrite::ThroughReadOnlyStagingMap, Some(mapping))
            }
            (Some(mapping), ..) => (HostWrite::ThroughReadOnlyMap, Some(mapping)),
            (_, Some(mapping), _) => (HostWrite::OutsideMap, Some(mapping)),
            _ if matches!(view.label.memory, Some((ObjectKind::Usm(_), _))) => (HostWrite::ToDeviceUsm, None),
            _ if !matches!(storage.sharing, Sharing::Mapped) => (HostWrite::WithoutMap, None),
            (.., Some(mapping)) if !has_byte(mapping) => (HostWrite::OutsideMap, Some(mapping)),
            (.., mapping) => (HostWrite::AfterUnmap, mapping),
        };
        let found = (found.0, found.1.cloned());
        exposure.record(&if storage.is_lent() { view.addresses.clone() } else { storage.extent() }, active);
        found
    };
    let (how, mapping) = storage.with_exposure(classify).unwrap_or((HostWrite::WithoutMap, None));
    if storage.is_svm() {
        // The host has set the bytes, if not in the right way, so no more is to be said of their being unset.
        storage.allocation().mark_defined(view.window());
    }
    let offset = address.wrapping_sub(view.addresses.start) as i64;
    let is_foreign =
        |write: &LentWrite| write.storage != storage.lent_id && write.made_before >= storage.lent_id;
    let fault = match LENT_WRITES.lock().get(&address).filter(|write| storage.is_lent() && is_foreign(write))
    {
        Some(write) => {
            let writer = format!("{}#{}", Kind::Mem.facts().0, write.object);
            HostFault::SharedHostMemory { writer, offset: offset as u64 }
        }
        None => HostFault::Write { how, offset },
    };
    let report = Report::new(host_rules::detail(fault, &view.label)).about(Some(&view.label));
    mapping.iter().fold(report, |report, mapping| report.site(HostRole::Mapped, &mapping.site))
}
