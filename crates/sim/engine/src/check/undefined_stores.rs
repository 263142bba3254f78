//! Judges undefined values that are stored in global memory.
//!
//! That is an error, except in two cases in which the value is only copied. Then it is a warning, and the
//! bytes stay undefined, so that the error is reported in the kernel that uses them later:
//!
//! - it is an unchanged copy of a part of a buffer that nothing has written, such as an image's margin;
//! - it is an unset member of a record, or the unset alpha channel of a pixel or vector, of which the rest is set.
//!
//! Undefined bytes cannot be tracked in memory that the host writes directly, so there the second case is an
//! error too.

use std::ops::Range;

use clscope_findings::{EarlierStore, Use};
use clscope_ir::DataKind;
use smallvec::SmallVec;

use super::definedness::DefinednessCheck;
use super::origins::{Source, cause_of};
use super::parts::Compound;
use crate::lanes::bits::low_bits;
use crate::lanes::datum::{Datum, OriginId};
use crate::lanes::{Mask, Reg, RegisterFile};
use crate::memory::{Allocation, Elements, SharedMemory, Span, Target, Undefinedness};
use crate::prepare::code::Tag;

/// What becomes of an undefined value that is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Carried(Undefinedness),
    Used,
}

/// How a stored value came to be undefined, as far as its origin tells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum History {
    /// It is copied from a part of a buffer that nothing has written.
    Margin,
    /// It is copied from a variable that was never set, or from a part that was stored unset.
    Unset,
    /// It is computed from a part that was stored unset, or from an unset component of a vector.
    ComputedFromPart,
    Computed,
}

/// One step of a store of many lanes.
#[derive(Clone, Copy)]
pub(super) struct Store<'a> {
    pub target: &'a Target,
    pub span: &'a Span<'a>,
    pub from: Elements<'a>,
    /// The bytes of the access that may be undefined.
    pub padding: &'a [Range<u64>],
}

impl Store<'_> {
    /// Each register, with its distance from the start of the step and its bits that are not padding.
    fn values(&self) -> impl Iterator<Item = (Reg, usize, u64)> {
        let (size, skips) = (self.from.size, (0..).step_by(self.from.size));
        self.from.registers.iter().zip(skips).map(move |(&value, skip)| {
            let padding = bits_within(self.padding, (self.span.skip + skip) as u64, size);
            (value, skip, low_bits(8 * size as u32) & !padding)
        })
    }
}

/// Judges one step of a store. Bytes that are only a warning stay undefined in memory.
pub(super) fn judge(
    check: &mut DefinednessCheck<'_>,
    (allocation, store): (&Allocation, Store<'_>),
    registers: &mut RegisterFile,
) {
    let Store { target, span, from, .. } = store;
    let mut faults = SmallVec::<[(OriginId, Verdict, Mask); 2]>::new();
    let (mut partial, mut used) = (None, SmallVec::<[_; 4]>::new());
    for (value, skip, needed) in store.values() {
        let Some(mut rest) = registers.undefined_lanes(value, &span.lanes.mask) else { continue };
        let are_alike = registers.taint(value).and_then(|taint| taint.shared_by(rest)).is_some();
        while let Some(lane) = rest.first() {
            let alike = if are_alike { rest } else { Mask::one(lane) };
            let Datum { undefined: bits, origin, .. } = registers.datum(value, lane);
            rest -= alike;
            let history = history(check, origin);
            let needed = if is_copy_of_struct(check, origin, bits, needed) { 0 } else { needed };
            let (kind, carried) = match history {
                History::Margin => (Undefinedness::Copied, alike),
                History::Computed => (Undefinedness::Partial, Mask::EMPTY),
                _ if bits & needed == 0 => continue,
                _ => match partial
                    .get_or_insert_with(|| Partial::find(check, (allocation, store), origin, registers))
                {
                    // An unset alpha channel is still only a warning if it has been scaled along with its
                    // pixel.
                    Some(Partial { compound, lanes, .. })
                        if history == History::Unset || matches!(compound, Compound::Pixel(_)) =>
                    {
                        (Undefinedness::Partial, alike & *lanes)
                    }
                    _ => (Undefinedness::Partial, Mask::EMPTY),
                },
            };
            let kept = if history == History::Margin { bits } else { bits & needed };
            let offsets = carried.iter().map(|lane| span.start(lane) + skip);
            SharedMemory::Global(allocation).undefine(offsets, &kept.to_le_bytes()[..from.size], origin);
            if bits & needed == 0 {
                continue;
            }
            used.push((value, alike - carried));
            for (verdict, lanes) in [(Verdict::Carried(kind), carried), (Verdict::Used, alike - carried)] {
                match faults.iter_mut().find(|fault| (fault.0, fault.1) == (origin, verdict)) {
                    Some(fault) => fault.2 |= lanes,
                    None => faults.extend((!lanes.is_empty()).then_some((origin, verdict, lanes))),
                }
            }
        }
    }

    let plan = check.reporter.plan;
    for (origin, verdict, lanes) in faults {
        let lane = lanes.first().unwrap_or(0);
        let (access, object) = (plan.access(&target.request, registers, lane), None);
        let usage = match verdict {
            Verdict::Used => Use::Store { access, object },
            Verdict::Carried(Undefinedness::Copied) => Use::Copy { access, object },
            Verdict::Carried(Undefinedness::Partial) => Use::Part { access, object, part: String::new() },
        };
        check.report_completing(lanes, origin, usage, |usage| {
            if let Use::Store { object, .. } | Use::Copy { object, .. } | Use::Part { object, .. } = usage {
                *object = plan.object(target.tag);
            }
            if let (Use::Part { part, .. }, Some(Some(partial))) = (usage, &partial) {
                *part = partial
                    .compound
                    .name(&plan.module.data_types, &|byte| is_undefined(store, registers, lane, byte));
            }
        });
        if let Verdict::Carried(kind) = verdict {
            remember(check, (allocation, store), (origin, kind), lanes);
            let wholly_unset =
                partial.as_ref().and_then(Option::as_ref).map_or(Mask::EMPTY, |it| it.wholly_unset);
            if let Some(lane) = (lanes & wholly_unset).first() {
                let (access, object) =
                    (plan.access(&target.request, registers, lane), plan.object(target.tag));
                check.report(lanes & wholly_unset, origin, Use::Store { access, object });
            }
        }
    }
    used.into_iter().for_each(|(value, lanes)| check.mark_defined(value, lanes, registers));
}

/// An optimiser copies a small struct as one integer, padding and all. So there, a copied value of which only some
/// bits are undefined is taken for such a struct.
fn is_copy_of_struct(check: &DefinednessCheck<'_>, origin: OriginId, undefined: u64, needed: u64) -> bool {
    let plan = check.reporter.plan;
    let function = plan.code.sites[check.reporter.position.site as usize].function;
    plan.module.functions[function].is_optimised && origin.is_copied() && undefined & needed != needed
}

fn history(check: &DefinednessCheck<'_>, origin: OriginId) -> History {
    let (plan, origins) = (check.reporter.plan, &*check.origins);
    let is_part = origins.leftover(plan, origin).is_some_and(|it| it.kind == Undefinedness::Partial);
    let is_from_buffer =
        matches!(origins.source(plan, origin), Some(Source::Read { object: Tag::Global(_), .. }));
    let is_from_vector = || {
        let ty = origin.variable().and_then(|variable| plan.module.variables.get(variable)?.data_type);
        ty.is_some_and(|ty| matches!(plan.module.data_types[ty].kind, DataKind::Number(_, 4)))
    };
    match (origin.is_copied(), is_part) {
        (true, false) if is_from_buffer => History::Margin,
        (true, _) => History::Unset,
        (false, true) => History::ComputedFromPart,
        (false, false) if is_from_vector() => History::ComputedFromPart,
        (false, false) => History::Computed,
    }
}

/// A store of values that may have unset parts.
struct Partial {
    compound: Compound,
    /// The lanes whose undefined bits all lie in parts that may be unset, as far as this step shows.
    lanes: Mask,
    /// Those of `lanes` whose record was stored in several steps, and has turned out to have no member that
    /// is set.
    wholly_unset: Mask,
}

impl Partial {
    fn find(
        check: &mut DefinednessCheck<'_>,
        (allocation, store): (&Allocation, Store<'_>),
        origin: OriginId,
        registers: &RegisterFile,
    ) -> Option<Self> {
        let (plan, Store { target, span, from, .. }) = (check.reporter.plan, store);
        let (offset, size) =
            (plan.access(&target.request, registers, span.lanes.first).offset, target.request.size);
        // After a cast of the pointer, or with `vstore4`, only the value's variable tells its type.
        let own_type = || {
            let ty = plan.module.variables.get(origin.variable()?)?.data_type?;
            Compound::in_type(&plan.module.data_types, ty, 0, size)
        };
        let compound = Compound::at(plan, target.tag, offset as u64, size).or_else(own_type);
        let compound = compound.filter(|_| allocation.definedness().is_tracked())?;

        let (mut unset, mut spoiled) = (span.lanes.mask, Mask::EMPTY);
        for (value, skip, needed) in store.values().filter(|&(.., needed)| needed != 0) {
            let undefined = registers.undefined_lanes(value, &span.lanes.mask).unwrap_or_default();
            let bits = |lane| registers.datum(value, lane).undefined & needed;
            unset = (unset & undefined).filter(|lane| bits(lane) == needed);
            if let Compound::Pixel(alpha) | Compound::Vector(alpha) = &compound {
                let allowed = bits_within(std::slice::from_ref(alpha), (span.skip + skip) as u64, from.size);
                spoiled |= undefined.filter(|lane| bits(lane) & !allowed != 0);
            }
        }
        if span.size as u64 == size {
            return Some(Self {
                compound,
                lanes: span.lanes.mask - unset - spoiled,
                wholly_unset: Mask::EMPTY,
            });
        }
        // A step without undefined bits is never judged. So if this step does not start where the last one
        // ended, some member between them is set.
        let (end, so_far) = &mut check.stores.record;
        *so_far = if span.skip == 0 {
            unset
        } else if *end == span.skip {
            *so_far & unset
        } else {
            Mask::EMPTY
        };
        *end = span.skip + span.size;
        let is_last = store.padding.last().map_or(size, |gap| if gap.end == size { gap.start } else { size })
            <= *end as u64;
        let wholly_unset = if is_last { std::mem::take(so_far) } else { Mask::EMPTY };
        Some(Self { compound, lanes: span.lanes.mask - spoiled, wholly_unset })
    }
}

/// Records in the allocation which kernel has stored undefined bytes in it.
fn remember(
    check: &mut DefinednessCheck<'_>,
    (allocation, store): (&Allocation, Store<'_>),
    (origin, kind): (OriginId, Undefinedness),
    lanes: Mask,
) {
    let (plan, leftovers) = (check.reporter.plan, allocation.definedness().leftovers());
    let index = *check.stores.leftovers.entry((store.target.tag, origin, kind)).or_insert_with(|| {
        let described = check.origins.describe(plan, origin);
        let cause = described.as_ref().and_then(|origin| cause_of(plan, origin));
        let store = EarlierStore {
            kernel: plan.module.functions[plan.kernel.function].name.clone(),
            source: described.map(|origin| origin.object.name).unwrap_or_default(),
            cause: cause.unwrap_or_else(|| check.reporter.cause_here()),
        };
        leftovers.add(&store, kind)
    });
    let starts = || lanes.iter().map(|lane| store.span.start(lane));
    if let (Some(leftover), Some(start), Some(last)) = (leftovers.get(index), starts().min(), starts().max())
    {
        leftover.extend(start..last + store.span.size);
    }
}

/// Whether a byte of one lane's access is undefined, and in this step.
fn is_undefined(store: Store<'_>, registers: &RegisterFile, lane: usize, byte: u64) -> bool {
    let Some(within) = (byte as usize).checked_sub(store.span.skip) else { return false };
    store.values().nth(within / store.from.size).is_some_and(|(value, skip, needed)| {
        (registers.datum(value, lane).undefined & needed) >> (8 * (within - skip)) & 0xff != 0
    })
}

/// The bits of the `size` bytes at `start` that lie in some ranges, which are in order.
fn bits_within(ranges: &[Range<u64>], start: u64, size: usize) -> u64 {
    let is_within = |byte: u64| {
        ranges.get(ranges.partition_point(|it| it.end <= byte)).is_some_and(|it| it.start <= byte)
    };
    (0..size as u64)
        .filter(|index| is_within(start + index))
        .fold(0, |bits, index| bits | 0xff << (8 * index))
}
