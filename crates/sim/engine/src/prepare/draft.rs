//! A kernel before register allocation: steps on an unlimited number of slots.
//!
//! A slot is assigned once, except by the moves that stand for phis.

use clscope_ir::{AddressSpace, BinaryOp, Handle, Scalar, Type, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::{Exit, Input, KernelEffects, Op, Site, SiteId};
use super::formulas::Tracing;
use super::opcode::{Computation, Extension};

/// One scalar of every work-item. It holds zero-extended bits, so it serves as any type of its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Slot(u32);

impl Slot {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The kind of register that a slot needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    /// A number of up to 32 bits.
    Narrow,
    /// A number of 64 bits.
    Wide,
    /// A pointer's tag, which takes a narrow register.
    Tag,
}

impl Class {
    pub fn of_bits(bits: u32) -> Self {
        if bits > 32 { Self::Wide } else { Self::Narrow }
    }

    /// The classes of the slots of a value.
    pub fn of_value(ty: Type) -> impl Iterator<Item = Self> {
        let components = std::iter::repeat_n(Self::of_bits(ty.scalar.bits()), ty.width.into());
        components.chain(ty.space().map(|_| Self::Tag))
    }
}

#[derive(Clone, Copy)]
pub(super) struct SlotInfo {
    pub class: Class,
    /// What it holds, if that is fixed before a work-item starts.
    pub input: Option<Input>,
    /// The narrow slot that this wide one was extended from, if it was.
    pub extends: Option<(Slot, Extension)>,
}

/// A value of the IR. Vectors are split into components, so a swizzle costs nothing.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    pub ty: Type,
    /// One slot for each component. A pointer has two: its address and its tag. A sampler's address is its
    /// `CLK_` flags.
    pub slots: SmallVec<[Slot; 4]>,
}

impl Operand {
    /// A scalar or vector of these components.
    pub fn new(scalar: Scalar, slots: impl IntoIterator<Item = Slot>) -> Self {
        let slots: SmallVec<_> = slots.into_iter().collect();
        Self { ty: Type { scalar, width: slots.len() as u8 }, slots }
    }

    pub fn pointer(ty: Type, address: Slot, tag: Slot) -> Self {
        Self { ty, slots: SmallVec::from_slice(&[address, tag]) }
    }

    /// A component of a vector. A scalar stands for every component, as in `fmax(float4, float)`.
    pub fn component(&self, index: usize) -> Slot {
        self.slots[if self.ty.width == 1 { 0 } else { index }]
    }

    pub fn address(&self) -> Slot {
        self.slots[0]
    }

    pub fn tag(&self) -> Slot {
        self.slots[1]
    }

    /// The address space in a pointer's type.
    pub fn space(&self) -> AddressSpace {
        self.ty.space().unwrap_or(AddressSpace::Generic)
    }
}

/// What a step does.
pub(super) enum Action {
    Compute(Computation),
    Move,
    /// Anything else: an operation that already has its final form.
    Run(Op),
}

/// An instruction on slots.
pub(super) struct Step {
    pub action: Action,
    pub site: SiteId,
    pub outputs: SmallVec<[Slot; 4]>,
    pub inputs: SmallVec<[Slot; 4]>,
}

impl Step {
    /// Its operation, unless it is arithmetic or a move.
    pub fn op(&self) -> Option<&Op> {
        if let Action::Run(op) = &self.action { Some(op) } else { None }
    }

    /// Whether its inputs must stay live past it, so that its output cannot reuse one of their registers.
    /// That is needed if a check may look at the operands after the result has been computed.
    pub fn keeps_inputs(&self, tracing: Tracing) -> bool {
        match self.action {
            Action::Compute(computation) => computation.formula(tracing).is_some(),
            Action::Move => false,
            Action::Run(_) => true,
        }
    }
}

pub(super) struct DraftBlock {
    pub steps: Vec<Step>,
    /// Its targets are indices into the routine's blocks.
    pub exit: Exit<Slot>,
    pub exit_site: SiteId,
    /// See [`Block::memory_independent`](super::code::Block::memory_independent).
    pub memory_independent: bool,
}

pub(super) struct DraftRoutine {
    /// The first is the entry.
    pub blocks: Vec<DraftBlock>,
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
    /// Its function's position in the module, which is above that of every routine that it calls.
    pub height: usize,
    /// It, or a function that it calls, has an atomic or a volatile load.
    pub polls: bool,
}

impl DraftRoutine {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.blocks.iter().flat_map(|block| &block.steps)
    }

    /// The slots that the end of one of its blocks reads.
    pub fn exit_inputs(&self, block: &DraftBlock) -> impl Iterator<Item = Slot> {
        let results = if let Exit::Return = block.exit { &self.results[..] } else { &[] };
        block.exit.operand().into_iter().chain(results.iter().copied())
    }

    /// The first and last block of each loop, inner loops before those around them.
    pub fn loops(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.blocks.iter().enumerate().filter_map(|(latch, block)| match block.exit {
            Exit::Repeat { header, .. } => Some((header as usize, latch)),
            _ => None,
        })
    }
}

#[derive(Default)]
pub(super) struct Draft {
    pub slots: Vec<SlotInfo>,
    /// The kernel itself, then the functions that were not inlined.
    pub routines: Vec<DraftRoutine>,
    pub sites: Vec<Site>,
    pub effects: KernelEffects,
    pub tracing: Tracing,
    /// The tags of pointers that are written through.
    pub written: Vec<Slot>,
    /// The tags of pointers that are stored or turned into integers.
    pub escaped: Vec<Slot>,
    /// The old value that each atomic sum or difference of floating-point values gives, with its operator.
    pub atomic_sums: Vec<(Slot, BinaryOp)>,
    /// An observer's copies of the variables that have no address.
    pub promoted: FxHashMap<Handle<Variable>, Operand>,
}

impl Draft {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.routines.iter().flat_map(DraftRoutine::steps)
    }

    pub fn is_tag(&self, slot: Slot) -> bool {
        self.slots[slot.index()].class == Class::Tag
    }
}
