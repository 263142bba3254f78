//! Reads and writes local and global memory, with their race shadows and footprints.

use std::ops::Range;

use clscope_findings::AccessKind;

use super::access::{Place, Shape, Target};
use super::batch::Batch;
use super::context::{Backing, Context};
use super::registers::{RegisterFile, Word};
use crate::check::order::Fenced;
use crate::check::race::{Pages, Probe};
use crate::check::shadow::{COARSEST, plane_of};
use crate::check::stamp::Reach;
use crate::code::Reg;
use crate::lanes::{Lanes, MAX_LANES, Mask};
use crate::memory::{Payload, Raw};

/// The bytes that offsets into a place count from. `local` is the team's local memory.
#[inline]
pub(super) fn memory<'m>(context: &'m Context<'_>, local: &'m mut [u8], place: Place) -> Raw<'m> {
    match place {
        Place::Global(backing) => Raw::of(&context.backings[backing].allocation),
        _ => Raw::own(local),
    }
}

/// The bytes that the lanes touch: `size` from each one's offset plus `skip`.
#[derive(Clone, Copy)]
pub(super) struct Span<'t> {
    pub target: &'t Target,
    pub skip: usize,
    pub size: usize,
}

impl Span<'_> {
    /// Whether each lane's bytes follow those of the lane before.
    #[inline]
    fn is_contiguous(&self) -> bool {
        self.target.shape == Shape::Contiguous && self.size as u64 == self.target.request.size
    }

    /// All the bytes, if they are one range.
    #[inline(always)]
    pub fn single_range(&self, offsets: &[u64; MAX_LANES]) -> Option<Range<usize>> {
        let lanes = &self.target.lanes;
        let (start, count) = match self.target.shape {
            Shape::Same(offset) => (offset, 1),
            _ if self.is_contiguous() && lanes.is_dense() => (offsets[lanes.first], lanes.count),
            _ => return None,
        };
        Some(start as usize + self.skip..start as usize + self.skip + count * self.size)
    }

    /// Visits the bytes, joining those of neighbouring lanes where they touch or repeat.
    #[inline(always)]
    pub fn for_each_range(&self, offsets: &[u64; MAX_LANES], mut visit: impl FnMut(Range<usize>)) {
        let mut run = self.single_range(offsets).unwrap_or_default();
        if run.is_empty() {
            for lane in self.target.lanes.mask.iter() {
                let start = offsets[lane] as usize + self.skip;
                if start < run.start || start > run.end {
                    visit(std::mem::replace(&mut run, start..start));
                }
                run.end = run.end.max(start + self.size);
            }
        }
        visit(run);
    }
}

impl Batch<'_> {
    pub(super) fn read_shared(&mut self, target: &Target, skip: u64, size: usize, into: &[Reg], keep: bool) {
        let span = Span { target, skip: skip as usize, size: size * into.len() };
        self.track(span, Reach::Device, None);
        let memory = memory(self.context, &mut self.team.local.bytes, target.place);
        let (registers, offsets) = (&mut self.state.registers, &self.workspace.offsets[target.table()]);
        for (index, &to) in into.iter().enumerate() {
            let skip = span.skip + index * size;
            let gather = Gather { memory, offsets, skip, lanes: &target.lanes, to, keep };
            match (target.shape, size) {
                (Shape::Same(offset), _) => {
                    registers.set(to, memory.number(offset as usize + skip, size), &target.lanes, keep);
                    continue;
                }
                (_, 1) => gather.each::<u32, 1>(registers),
                (_, 2) => gather.each::<u32, 2>(registers),
                (Shape::Contiguous, 4) if target.request.size == 4 => gather.run::<u32, 4>(registers),
                (Shape::Contiguous, 8) if target.request.size == 8 => gather.run::<u64, 8>(registers),
                (_, 4) => gather.each::<u32, 4>(registers),
                _ => gather.each::<u64, 8>(registers),
            }
            registers.set_defined(to, &target.lanes.mask, keep);
        }
        if self.context.checks.uninitialized && !target.quiet && !self.is_surely_defined(span) {
            self.read_definedness(span, size, into);
        }
    }

    pub(super) fn write_shared(
        &mut self,
        target: &Target,
        skip: u64,
        size: usize,
        from: &[Reg],
        padding: &[Range<u64>],
    ) {
        if !self.context.may_write(target) {
            return;
        }
        let span = Span { target, skip: skip as usize, size: size * from.len() };
        let registers = &self.state.registers;
        let staged = match *from {
            [value] if registers.uniform(value).is_none() && size >= 4 => Staged::Row(value),
            _ => Staged::Buffer(stage(registers, &target.lanes, size, from, &mut self.workspace.staging)),
        };
        self.tabulate(target);
        self.track(span, Reach::Device, Some(staged));
        self.define(span);
        if from.iter().any(|&value| self.state.registers.undefined_lanes(value, &target.lanes.mask).is_some())
        {
            self.write_definedness(span, size, from, padding);
        }
    }

    /// Checks for races, notes the footprint, and stores the bytes of a plain write.
    #[inline]
    pub(super) fn track(&mut self, span: Span<'_>, reach: Reach, staged: Option<Staged>) {
        let (context, target) = (self.context, span.target);
        let shadowed = match target.place {
            Place::Global(backing) => {
                if let Some(footprint) = self.workspace.footprints.get_mut(backing) {
                    let set = &mut footprint[plane_of(target.request.kind) / 2];
                    if !set.surely_covers(0..context.backings[backing].allocation.size()) {
                        span.for_each_range(&self.workspace.offsets[target.table()], |range| {
                            set.insert(range)
                        });
                    }
                }
                context.backings[backing].shadow.is_some()
            }
            _ => context.checks.data_races,
        };
        let checked = shadowed && !target.quiet;
        if checked || staged.is_some() {
            self.probe(span, reach, staged, checked);
        }
    }

    fn probe(&mut self, span: Span<'_>, reach: Reach, staged: Option<Staged>, checked: bool) {
        let (context, target) = (self.context, span.target);
        let (team, workspace, kind) = (&mut *self.team, &mut *self.workspace, target.request.kind);
        let mut lanes = target.lanes;
        if let (Shape::Same(offset), true) = (target.shape, kind != AccessKind::Write) {
            // Only two such accesses are remembered, and these two differ in all that any two do.
            let ends = [lanes.first, lanes.end - 1];
            ends.iter().for_each(|&lane| workspace.offsets[target.table()][lane] = offset);
            lanes = Lanes::new(Mask::one(ends[0]) | Mask::one(ends[1]));
        }
        let offsets = &workspace.offsets[target.table()];
        let memory = memory(context, &mut team.local.bytes, target.place);
        let payload = staged.map(|staged| {
            let (bytes, stride) = match staged {
                Staged::Row(value) => self.state.registers.row_bytes(value),
                Staged::Buffer(stride) => (&workspace.staging[..], stride),
            };
            Payload { memory, bytes, stride }
        });
        if let Some(payload) = payload.filter(|_| !team.changed_global && context.steers(target.place)) {
            let differs = |lane| !payload.matches(lane, 0, offsets[lane] as usize + span.skip, span.size);
            team.changed_global = !team.is_watched || lanes.mask.iter().any(differs);
        }

        let (space, pages) = match target.place {
            Place::Global(backing) => {
                let Backing { allocation, shadow, .. } = &context.backings[backing];
                let to_save = (kind.writes() && context.replay.saves()).then_some(&**allocation);
                (Fenced::Global, shadow.as_ref().map(|shadow| Pages::Shared(shadow, to_save)))
            }
            _ => (Fenced::Local, Some(Pages::Own(&mut team.local.pages))),
        };
        let Some(pages) = pages.filter(|_| checked) else {
            match (payload, span.single_range(offsets)) {
                (Some(payload), Some(range)) if span.is_contiguous() => {
                    payload.store_run(lanes.first..lanes.end, range.start, span.size);
                }
                (Some(payload), _) => {
                    lanes.for_each(|lane| {
                        payload.store(lane, 0, offsets[lane] as usize + span.skip, span.size)
                    });
                }
                (None, _) => {}
            }
            return;
        };
        let stamps = context.rules.stamps;
        let mut probe = Probe {
            stamps,
            order: &team.order,
            space,
            kind,
            who: &self.state.who,
            when: stamps.when(team.copy_clock.unwrap_or(team.order.now()), self.site, reach),
            offsets,
            skip: span.skip,
            size: span.size,
            shift: (target.offset_bits | (span.skip | span.size) as u64).trailing_zeros().min(COARSEST),
            memory_size: memory.size(),
            payload,
            uniform_writes: context.checks.uniform_writes,
            narrow_atomics: context.code.traits.has_narrow_atomics,
            conflicts: &mut workspace.conflicts,
        };
        probe.run(pages, &lanes, span.is_contiguous());
        if !self.workspace.conflicts.is_empty() {
            self.report_conflicts(target);
        }
    }
}

/// Where the bytes of a write are.
#[derive(Clone, Copy)]
pub(super) enum Staged {
    Row(Reg),
    /// In the workspace, with this stride.
    Buffer(usize),
}

/// Lays out each lane's components as they will be in memory, and returns the stride.
fn stage(registers: &RegisterFile, lanes: &Lanes, size: usize, from: &[Reg], staging: &mut Vec<u8>) -> usize {
    #[inline(always)]
    fn spread<W: Word, const N: usize>(row: &[W], lanes: &Lanes, into: &mut [u8], stride: usize) {
        lanes.for_each(|lane| {
            into[lane * stride..][..N].copy_from_slice(&row[lane].into().to_le_bytes()[..N])
        });
    }

    let stride = size * from.len();
    if staging.len() < lanes.end * stride {
        staging.resize(lanes.end * stride, 0);
    }
    let uniform = from.iter().all(|&value| registers.common(value, lanes).is_some());
    for (index, &value) in from.iter().enumerate() {
        let into = &mut staging[index * size..];
        match (registers.common(value, lanes), size) {
            (Some(value), _) => {
                let (bytes, into) = (&value.to_le_bytes()[..size], Raw::own(into));
                if uniform {
                    into.write(0, bytes)
                } else {
                    lanes.for_each(|lane| into.write(lane * stride, bytes))
                }
            }
            (None, 1) => spread::<u32, 1>(registers.row(value), lanes, into, stride),
            (None, 2) => spread::<u32, 2>(registers.row(value), lanes, into, stride),
            (None, 4) => spread::<u32, 4>(registers.row(value), lanes, into, stride),
            (None, _) => spread::<u64, 8>(registers.row(value), lanes, into, stride),
        }
    }
    if uniform { 0 } else { stride }
}

/// Reads one component for every lane.
struct Gather<'a> {
    memory: Raw<'a>,
    offsets: &'a [u64; MAX_LANES],
    skip: usize,
    lanes: &'a Lanes,
    to: Reg,
    keep: bool,
}

impl Gather<'_> {
    #[inline(never)]
    fn each<W: Word, const N: usize>(&self, registers: &mut RegisterFile) {
        let &Self { memory, offsets, skip, .. } = self;
        let (row, read) = (registers.row_mut::<W>(self.to, self.keep), |offset: u64| {
            W::truncate(memory.number(offset as usize + skip, N))
        });
        if self.lanes.is_dense() {
            let lanes = self.lanes.first..self.lanes.end;
            row[lanes.clone()]
                .iter_mut()
                .zip(&offsets[lanes])
                .for_each(|(word, &offset)| *word = read(offset));
        } else {
            self.lanes.mask.iter().for_each(|lane| row[lane] = read(offsets[lane]));
        }
    }

    /// For whole words that follow each other.
    fn run<W: Word, const N: usize>(&self, registers: &mut RegisterFile) {
        if self.keep && !self.lanes.is_dense() {
            return self.each::<W, N>(registers);
        }
        let Lanes { first, end, .. } = *self.lanes;
        let row = registers.row_bytes_mut::<W>(self.to, self.keep);
        self.memory.read(self.offsets[first] as usize + self.skip, &mut row[first * N..end * N]);
    }
}
