//! The registers of a batch: a row of lanes each, or one value while all lanes agree.
//!
//! A write with `keep` leaves the inactive lanes as they were. Without it, they may be overwritten, which is
//! quicker and lets a register become uniform again.

use std::slice;
use std::sync::Arc;

use crate::check::undefined::{self, Taint, Undefined};
use crate::code::Reg;
use crate::emit::Datum;
use crate::lane_op::{LaneOp, Rows, Spread};
use crate::lanes::{CHUNK, Lanes, Mask, is_set};
use crate::memory::{Allocation, OutOfMemory};
use crate::simd::{has_simd, vectorised};

/// The value is in the row.
const VARYING: u8 = 1;
/// Some lane has an undefined bit.
const TAINTED: u8 = 2;

struct Register {
    value: u64,
    /// Points into the slab, at a row that no other register has.
    row: *mut u8,
    flags: u8,
    wide: bool,
    taint: Option<Box<Taint>>,
}

/// What a row holds.
pub(crate) trait Word: Copy + Eq + Into<u64> {
    const WIDE: bool;
    fn truncate(bits: u64) -> Self;
}

impl Word for u32 {
    const WIDE: bool = false;
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits as Self
    }
}

impl Word for u64 {
    const WIDE: bool = true;
    #[inline(always)]
    fn truncate(bits: u64) -> Self {
        bits
    }
}

/// The registers of one batch.
pub(crate) struct RegisterFile {
    registers: Vec<Register>,
    /// The lanes of a row, a multiple of `CHUNK`.
    width: usize,
    /// A narrow and a wide register for results on their way to another.
    spare: [Reg; 2],
    pending: Vec<(usize, Undefined)>,
    _slab: Arc<Allocation>,
}

// SAFETY: the pointers lead only into the slab, which this file alone uses.
unsafe impl Send for RegisterFile {}

impl RegisterFile {
    /// Registers that hold a defined 0, one for each item of `wide`.
    pub fn new(wide: impl Iterator<Item = bool> + Clone, width: usize) -> Result<Self, OutOfMemory> {
        assert!(width.is_multiple_of(CHUNK));
        let wide = wide.chain([false, true]);
        // The extra cache line keeps rows from all falling into the same cache sets.
        let row_size = |wide: bool| (width << (2 + u32::from(wide))) + if width >= 128 { 64 } else { 0 };
        let slab = Allocation::owned(wide.clone().map(row_size).sum(), 64, true)?;
        let mut next = slab.as_ptr();
        let registers = wide.map(|wide| {
            let row = next;
            next = next.wrapping_add(row_size(wide));
            Register { value: 0, row, flags: 0, wide, taint: None }
        });
        let registers: Vec<_> = registers.collect();
        let spare = [2, 1].map(|back| Reg(registers.len() as u32 - back));
        Ok(Self { registers, width, spare, pending: Vec::new(), _slab: slab })
    }

    #[inline(always)]
    pub fn is_wide(&self, reg: Reg) -> bool {
        self.registers[reg.index()].wide
    }

    /// The value, if all lanes have the same bits.
    #[inline(always)]
    pub fn uniform(&self, reg: Reg) -> Option<u64> {
        let register = &self.registers[reg.index()];
        (register.flags & VARYING == 0).then_some(register.value)
    }

    /// The value, if all of these lanes are known to have the same bits.
    #[inline(always)]
    pub fn common(&self, reg: Reg, lanes: &Lanes) -> Option<u64> {
        self.uniform(reg).or_else(|| (lanes.count == 1).then(|| self.get(reg, lanes.first)))
    }

    #[inline(always)]
    pub fn get(&self, reg: Reg, lane: usize) -> u64 {
        let register = &self.registers[reg.index()];
        match (register.flags & VARYING != 0, register.wide) {
            (false, _) => register.value,
            (true, false) => self.row::<u32>(reg)[lane].into(),
            (true, true) => self.row::<u64>(reg)[lane],
        }
    }

    /// The register, for reading many lanes.
    #[inline(always)]
    pub fn column(&self, reg: Reg) -> Column<'_> {
        match self.uniform(reg) {
            Some(value) => Column::Uniform(value),
            None if self.is_wide(reg) => Column::Wide(self.row(reg)),
            None => Column::Narrow(self.row(reg)),
        }
    }

    /// The row of a register that is not uniform.
    #[inline(always)]
    pub fn row<W: Word>(&self, reg: Reg) -> &[W] {
        let register = &self.registers[reg.index()];
        assert!(register.wide == W::WIDE);
        // SAFETY: the row has `width` initialised and aligned words of this size, borrowed with `self`.
        unsafe { slice::from_raw_parts(register.row.cast(), self.width) }
    }

    /// The same as bytes, with the size of a word.
    #[inline]
    pub fn row_bytes(&self, reg: Reg) -> (&[u8], usize) {
        let register = &self.registers[reg.index()];
        let word = if register.wide { 8 } else { 4 };
        // SAFETY: as in `row`.
        (unsafe { slice::from_raw_parts(register.row, self.width * word) }, word)
    }

    /// The row, for writing some lanes. Definedness is left to the caller.
    #[inline(always)]
    pub fn row_mut<W: Word>(&mut self, reg: Reg, keep: bool) -> &mut [W] {
        let register = &mut self.registers[reg.index()];
        assert!(register.wide == W::WIDE);
        // SAFETY: as in `row`, and no other register has this row.
        let row = unsafe { slice::from_raw_parts_mut(register.row.cast(), self.width) };
        if keep && register.flags & VARYING == 0 {
            let value = W::truncate(register.value);
            vectorised(
                #[inline(always)]
                || row.fill(value),
            );
        }
        register.flags |= VARYING;
        row
    }

    /// The same as bytes.
    #[inline]
    pub fn row_bytes_mut<W: Word>(&mut self, reg: Reg, keep: bool) -> &mut [u8] {
        let row = self.row_mut::<W>(reg, keep);
        // SAFETY: the bytes are those of the row, and any bits make a word.
        unsafe { slice::from_raw_parts_mut(row.as_mut_ptr().cast(), size_of_val(row)) }
    }

    /// The taint of a register that has any.
    #[inline(always)]
    pub fn taint(&self, reg: Reg) -> Option<&Taint> {
        let register = &self.registers[reg.index()];
        if register.flags & TAINTED == 0 { None } else { register.taint.as_deref() }
    }

    /// Those of the lanes that have an undefined bit, if any does.
    #[inline(always)]
    pub fn undefined_lanes(&self, reg: Reg, lanes: &Mask) -> Option<Mask> {
        Some(self.taint(reg)?.lanes & *lanes).filter(|lanes| !lanes.is_empty())
    }

    #[inline(always)]
    pub fn datum(&self, reg: Reg, lane: usize) -> Datum {
        let undefined = self.taint(reg).map_or(Undefined::default(), |taint| taint.get(lane));
        Datum { bits: self.get(reg, lane), undefined: undefined.bits, origin: undefined.origin }
    }

    /// Sets one lane and keeps the others.
    #[inline(always)]
    pub fn set_datum(&mut self, reg: Reg, lane: usize, datum: Datum) {
        self.set_lane(reg, lane, datum.bits);
        if datum.undefined != 0 || self.taint(reg).is_some_and(|taint| taint.lanes.contains(lane)) {
            self.set_undefined(
                reg,
                Mask::one(lane),
                Undefined { bits: datum.undefined, origin: datum.origin },
            );
        }
    }

    /// Sets some lanes' bits and keeps everything else.
    #[inline(always)]
    pub fn set_lanes(&mut self, reg: Reg, lanes: &Lanes, bits: impl Fn(usize) -> u64) {
        if self.is_wide(reg) {
            let row = self.row_mut(reg, true);
            lanes.for_each(|lane| row[lane] = bits(lane));
        } else {
            let row = self.row_mut(reg, true);
            lanes.for_each(|lane| row[lane] = bits(lane) as u32);
        }
    }

    /// Sets one lane's bits and keeps everything else.
    #[inline(always)]
    pub fn set_lane(&mut self, reg: Reg, lane: usize, bits: u64) {
        match self.is_wide(reg) {
            _ if self.uniform(reg) == Some(bits) => {}
            false => self.row_mut(reg, true)[lane] = bits as u32,
            true => self.row_mut(reg, true)[lane] = bits,
        }
    }

    /// Sets the undefined bits, which may be none, of some lanes and keeps those of the others.
    pub fn set_undefined(&mut self, reg: Reg, lanes: Mask, undefined: Undefined) {
        if undefined.bits == 0 {
            return self.set_defined(reg, &lanes, true);
        }
        let register = &mut self.registers[reg.index()];
        let taint = register.taint.get_or_insert_default();
        if register.flags & TAINTED == 0 {
            taint.clear(Mask::FULL);
        }
        taint.set(lanes, undefined);
        register.flags |= TAINTED;
    }

    #[inline(always)]
    pub fn set_defined(&mut self, reg: Reg, lanes: &Mask, keep: bool) {
        let register = &mut self.registers[reg.index()];
        if keep
            && register.flags & TAINTED != 0
            && let Some(taint) = &mut register.taint
        {
            taint.clear(*lanes);
            if !taint.lanes.is_empty() {
                return;
            }
        }
        register.flags &= !TAINTED;
    }

    /// Gives every lane one defined value.
    #[inline(always)]
    pub fn set_all(&mut self, reg: Reg, value: u64) {
        let register = &mut self.registers[reg.index()];
        (register.value, register.flags) = (value, 0);
    }

    /// Gives some lanes one defined value.
    #[inline(always)]
    pub fn set(&mut self, reg: Reg, value: u64, lanes: &Lanes, keep: bool) {
        if keep { self.set_some(reg, value, lanes) } else { self.set_all(reg, value) }
    }

    fn set_some(&mut self, reg: Reg, value: u64, lanes: &Lanes) {
        self.set_defined(reg, &lanes.mask, true);
        if lanes.count == 1 {
            self.set_lane(reg, lanes.first, value);
        } else if lanes.is_sparse() {
            lanes.for_each(|lane| self.set_lane(reg, lane, value));
        } else if self.uniform(reg) != Some(value) {
            match self.is_wide(reg) {
                false => blend(self.row_mut(reg, true), lanes, |_| [value as u32; CHUNK]),
                true => blend(self.row_mut(reg, true), lanes, |_| [value; CHUNK]),
            }
        }
    }

    /// Copies between two registers of one size. With `consume`, no lane needs `from` any more.
    #[inline(always)]
    pub fn copy(&mut self, to: Reg, from: Reg, lanes: &Lanes, keep: bool, consume: bool) {
        let source = &self.registers[from.index()];
        if source.flags == 0 && !keep {
            self.set_all(to, source.value);
        } else {
            self.copy_rows(to, from, lanes, keep, consume);
        }
    }

    fn copy_rows(&mut self, to: Reg, from: Reg, lanes: &Lanes, keep: bool, consume: bool) {
        let undefined = self.undefined_lanes(from, &lanes.mask);
        if let Some(value) = self.common(from, lanes) {
            self.set(to, value, lanes, keep);
        } else {
            match self.is_wide(to) {
                false => self.transfer::<u32>(to, from, lanes, keep, consume),
                true => self.transfer::<u64>(to, from, lanes, keep, consume),
            }
            self.set_defined(to, &lanes.mask, keep);
        }
        let Some(undefined) = undefined else { return };
        match self.taint(from).and_then(|taint| taint.shared_by(undefined)) {
            Some(shared) => self.set_undefined(to, undefined, shared),
            None => undefined.iter().for_each(|lane| self.set_datum(to, lane, self.datum(from, lane))),
        }
    }

    /// Moves the bits of one row to another, by exchanging the rows if it can.
    fn transfer<W: Word>(&mut self, to: Reg, from: Reg, lanes: &Lanes, keep: bool, consume: bool) {
        assert!(to != from);
        let source = self.row::<W>(from).as_ptr();
        // SAFETY: this is the row of `from`, which the row of `to` does not overlap.
        let source = unsafe { slice::from_raw_parts(source, self.width) };
        let row = self.row_mut::<W>(to, keep);
        if consume && !keep {
            let (a, b) = (self.registers[to.index()].row, self.registers[from.index()].row);
            (self.registers[to.index()].row, self.registers[from.index()].row) = (b, a);
        } else if !keep || lanes.is_dense() {
            row[lanes.first..lanes.end].copy_from_slice(&source[lanes.first..lanes.end]);
        } else {
            blend(row, lanes, |chunk| source.as_chunks().0[chunk]);
        }
    }

    /// Computes `op`. If any lane faults, returns how many do and the first with its operands.
    #[inline(always)]
    pub fn apply(
        &mut self,
        op: &LaneOp,
        to: Reg,
        from: &[Reg; 3],
        lanes: &Lanes,
        keep: bool,
    ) -> Option<Fault> {
        let register = |reg: Reg| &self.registers[reg.index()];
        let (a, b, c) = (register(from[0]), register(from[1]), register(from[2]));
        let flags = a.flags | b.flags | c.flags;
        if flags == 0 {
            let operands = [a.value, b.value];
            let (value, faulted) = op.body.checked(a.value, b.value, c.value);
            self.set(to, value, lanes, keep);
            return faulted.then_some(Fault { lane: lanes.first, count: lanes.count as u32, operands });
        }
        if flags & TAINTED != 0 {
            return self.apply_tainted(op, to, from, lanes, keep);
        }
        self.apply_rows(op, to, from, lanes, keep)
    }

    fn apply_rows(
        &mut self,
        op: &LaneOp,
        to: Reg,
        from: &[Reg; 3],
        lanes: &Lanes,
        keep: bool,
    ) -> Option<Fault> {
        let at = |file: &Self, lane: usize| {
            let (a, b, c) = (file.get(from[0], lane), file.get(from[1], lane), file.get(from[2], lane));
            let (value, faulted) = op.body.checked(a, b, c);
            (value, faulted.then_some(Fault { lane, count: 1, operands: [a, b] }))
        };
        if lanes.count == 1 {
            let (value, fault) = at(self, lanes.first);
            self.set(to, value, lanes, keep);
            return fault;
        }

        // A result that may fault goes by way of a spare row, so that the operands are there to report.
        let wide = self.is_wide(to);
        let spare = self.spare[usize::from(wide)];
        let out = if keep || op.operator.is_some() { spare } else { to };
        let mut fault = None;
        if let Some(count) = self.run_loop(op, out, from, lanes) {
            if count != 0 {
                fault =
                    lanes.mask.iter().find_map(|lane| at(self, lane).1).map(|first| Fault { count, ..first });
            }
            if out == to {
                self.registers[to.index()].flags = VARYING;
                return None;
            }
        } else {
            for lane in lanes.mask.iter() {
                let (value, faulted) = at(self, lane);
                match wide {
                    false => self.row_mut(spare, false)[lane] = value as u32,
                    true => self.row_mut(spare, false)[lane] = value,
                }
                if let Some(faulted) = faulted {
                    fault.get_or_insert(Fault { count: 0, ..faulted }).count += 1;
                }
            }
        }
        match wide {
            false => self.transfer::<u32>(to, spare, lanes, keep, true),
            true => self.transfer::<u64>(to, spare, lanes, keep, true),
        }
        self.set_defined(to, &lanes.mask, keep);
        fault
    }

    /// Runs the operation's vector loop, if it has one, and returns the number of faults.
    #[inline(always)]
    fn run_loop(&mut self, op: &LaneOp, out: Reg, from: &[Reg; 3], lanes: &Lanes) -> Option<u32> {
        let result = &self.registers[out.index()];
        assert!(lanes.end <= self.width && result.wide == (op.result_bits > 32));
        let mut repeated = [std::mem::MaybeUninit::<[u64; CHUNK]>::uninit(); 3];
        let mut rows = Rows { lanes, operands: [std::ptr::null(); 3], steps: [0; 3], result: result.row };
        for (index, chunk) in repeated.iter_mut().enumerate().take_while(|(i, _)| op.operand_bits[*i] != 0) {
            let (register, wide) = (&self.registers[from[index].index()], op.operand_bits[index] > 32);
            if register.flags & VARYING != 0 {
                assert!(register.wide == wide);
                (rows.operands[index], rows.steps[index]) = (register.row, CHUNK);
            } else {
                let word = if wide {
                    register.value
                } else {
                    register.value << 32 | u64::from(register.value as u32)
                };
                rows.operands[index] = chunk.write([word; CHUNK]).as_ptr().cast();
            }
        }
        // SAFETY: the assertions have checked the size of each row's words and that the lanes are in the rows.
        if has_simd() { unsafe { op.body.rows(&rows) } } else { None }
    }

    #[cold]
    fn apply_tainted(
        &mut self,
        op: &LaneOp,
        to: Reg,
        from: &[Reg; 3],
        lanes: &Lanes,
        keep: bool,
    ) -> Option<Fault> {
        let affected = from.iter().filter_map(|&reg| self.undefined_lanes(reg, &lanes.mask));
        let affected = affected.fold(Mask::EMPTY, |all, some| all | some);
        let spread_at = |file: &Self, lane| undefined::spread(op, from.map(|reg| file.datum(reg, lane)));
        let values_matter = match op.spread {
            Spread::Whole | Spread::Bitwise => false,
            Spread::Rearranged => self.uniform(from[2]).is_none(),
            Spread::Moved => from[1..].iter().any(|&reg| self.uniform(reg).is_none()),
            _ => from.iter().any(|&reg| self.uniform(reg).is_none()),
        };
        let alike =
            from.iter().filter_map(|&reg| self.taint(reg)).all(|taint| taint.shared_by(affected).is_some());
        let shared = affected.first().filter(|_| alike && !values_matter).map(|lane| spread_at(self, lane));
        let mut pending = std::mem::take(&mut self.pending);
        if shared.is_none() {
            pending.extend(affected.iter().map(|lane| (lane, spread_at(self, lane))));
        }

        let fault = self.apply_rows(op, to, from, lanes, keep);
        if let Some(shared) = shared {
            self.set_undefined(to, affected, shared);
        }
        for (lane, undefined) in pending.drain(..) {
            self.set_undefined(to, Mask::one(lane), undefined);
        }
        self.pending = pending;
        // What undefined operands do is not a fault of the arithmetic.
        fault.filter(|fault| !affected.contains(fault.lane))
    }

    /// The lanes in which a register passes a test.
    #[inline(always)]
    pub fn select(&self, reg: Reg, lanes: &Lanes, test: impl Fn(u64) -> bool) -> Mask {
        match self.common(reg, lanes) {
            Some(value) if test(value) => lanes.mask,
            Some(_) => Mask::EMPTY,
            None if self.is_wide(reg) => passing(self.row::<u64>(reg), lanes, test),
            None => passing(self.row::<u32>(reg), lanes, test),
        }
    }
}

/// The bits of a register's lanes.
#[derive(Clone, Copy)]
pub(crate) enum Column<'a> {
    Uniform(u64),
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl Column<'_> {
    #[inline(always)]
    pub fn get(self, lane: usize) -> u64 {
        match self {
            Self::Uniform(value) => value,
            Self::Narrow(row) => row[lane].into(),
            Self::Wide(row) => row[lane],
        }
    }
}

/// Lanes whose arithmetic has no defined result.
#[derive(Clone, Copy)]
pub(crate) struct Fault {
    pub lane: usize,
    pub count: u32,
    pub operands: [u64; 2],
}

#[inline(always)]
fn passing<W: Word>(row: &[W], lanes: &Lanes, test: impl Fn(u64) -> bool) -> Mask {
    vectorised(
        #[inline(always)]
        || {
            let mut passed = Mask::EMPTY;
            for (chunk, active) in lanes.chunks() {
                let words: &[W; CHUNK] = &row.as_chunks().0[chunk];
                let mut bits = 0;
                for (lane, &word) in words.iter().enumerate() {
                    bits |= if test(word.into()) { 1 << lane } else { 0 };
                }
                passed.insert_chunk(chunk, bits & active);
            }
            passed
        },
    )
}

/// Writes some lanes of a row, given the new words of a chunk.
#[inline(always)]
fn blend<W: Word>(row: &mut [W], lanes: &Lanes, new: impl Fn(usize) -> [W; CHUNK]) {
    vectorised(
        #[inline(always)]
        || {
            for (chunk, active) in lanes.chunks() {
                let (words, new): (&mut [W; CHUNK], _) = (&mut row.as_chunks_mut().0[chunk], new(chunk));
                let mut mixed = *words;
                for lane in 0..CHUNK {
                    mixed[lane] = if is_set(active, lane) { new[lane] } else { mixed[lane] };
                }
                *words = mixed;
            }
        },
    );
}
