//! A prepared kernel as a whole: its blocks, its inputs and its variables.

use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use clscope_ir::builtin::Query;
use clscope_ir::{Function, Handle, Location, Type, Variable};
use rustc_hash::FxHashMap;

use super::block::{Block, BlockId};
use super::effects::KernelEffects;
use super::instruction::{Instruction, Op, SiteId, Transfer};
use super::native::TieredLoop;
use super::scalar_loop::ScalarLoop;
use super::tag::Tag;
use crate::lanes::Reg;
use crate::prepare::opcode::Opcode;

/// A prepared kernel.
pub(crate) struct Code {
    /// Tells it from every other `Code` of the process.
    pub id: u64,
    pub blocks: Vec<Block>,
    /// For each block that ends a loop, the loop's scalar form once that has been asked for.
    pub scalar_loops: Box<[OnceLock<Option<Box<TieredLoop>>>]>,
    /// What [`LaneOp::opcode_index`](crate::lanes::op::LaneOp::opcode_index) refers to.
    pub opcodes: Vec<Opcode>,
    /// The kernel itself, then the functions that were not inlined.
    pub routines: Vec<Routine>,
    pub sites: Vec<Site>,
    /// What the first registers hold. No instruction has them as outputs.
    pub inputs: Vec<Input>,
    /// For each register of the inputs and frames, whether it has 64 bits.
    pub wide: Vec<bool>,
    /// The registers that the frames really use, in words of 32 bits.
    pub frame_words: usize,
    /// The registers that can affect whether a loop ends, each with the blocks, in order, at which it can.
    pub watched: Vec<(Reg, Vec<RangeInclusive<BlockId>>)>,
    pub access_sites: AccessSites,
    pub objects: Objects,
    pub effects: KernelEffects,
    /// For an observer, the inputs that hold each variable that has no address.
    pub promoted: FxHashMap<Handle<Variable>, (Type, Box<[Reg]>)>,
}

impl Code {
    /// The scalar form of the loop that ends with this block, if it has one.
    pub fn scalar_loop(&self, latch: BlockId) -> Option<&TieredLoop> {
        self.scalar_loops[latch as usize]
            .get_or_init(|| ScalarLoop::new(&self.blocks, latch as usize).map(TieredLoop::new).map(Box::new))
            .as_deref()
    }

    /// The registers that are live at the start of a block and can affect whether a loop ends.
    pub fn watched_at(&self, block: BlockId) -> impl Iterator<Item = Reg> {
        let live = &self.blocks[block as usize].live;
        self.watched.iter().filter_map(move |(reg, spans)| {
            let span = spans.get(spans.partition_point(|span| *span.end() < block))?;
            (span.contains(&block) && live.contains(*reg)).then_some(*reg)
        })
    }

    /// The call stack for a site and the sites of the calls in progress, innermost first.
    pub fn stack(&self, sites: impl IntoIterator<Item = SiteId>) -> impl Iterator<Item = &Site> {
        let at = |site: SiteId| &self.sites[site as usize];
        sites
            .into_iter()
            .flat_map(move |site| std::iter::successors(Some(at(site)), move |site| site.caller.map(at)))
    }
}

/// The sites at which memory is accessed, numbered densely so that the race detector needs few bits for one.
pub(crate) struct AccessSites {
    /// By [`SiteId`].
    numbers: Vec<u32>,
    /// Each site, with the size of its access if that is fixed.
    sites: Vec<(SiteId, Option<u32>)>,
}

impl AccessSites {
    pub fn new(blocks: &[Block], site_count: usize) -> Self {
        let (mut numbers, mut sites) = (vec![u32::MAX; site_count], Vec::new());
        for Instruction { op, site, .. } in blocks.iter().flat_map(|block| &block.instructions) {
            let size = match op {
                Op::Load(transfer) | Op::Store(transfer) => Some(transfer.size),
                Op::Atomic(atomic) => Some(atomic.size),
                Op::Copy(_) | Op::Fill(_) | Op::PerItem(_) | Op::Group(_) => None,
                _ => continue,
            };
            if numbers[*site as usize] == u32::MAX {
                numbers[*site as usize] = sites.len() as u32;
                sites.push((*site, size));
            }
        }
        Self { numbers, sites }
    }

    pub fn len(&self) -> usize {
        self.sites.len()
    }

    #[inline]
    pub fn number(&self, site: SiteId) -> u32 {
        self.numbers[site as usize]
    }

    /// The site with this number, and the size of its access if that is fixed.
    pub fn get(&self, number: u32) -> (SiteId, Option<u32>) {
        self.sites[number as usize]
    }
}

/// The variables that a kernel uses, in the order of their [`Tag`]s.
#[derive(Default)]
pub(crate) struct Objects {
    pub privates: Vec<Private>,
    /// The size of private memory in words of 32 bits.
    pub private_words: usize,
    pub locals: Vec<Handle<Variable>>,
    pub globals: Vec<Handle<Variable>>,
}

/// A variable in private memory.
pub(crate) struct Private {
    pub variable: Handle<Variable>,
    /// Bytes from the start of private memory, a multiple of 4.
    pub offset: u64,
    pub size: u64,
    /// A variable of another function has some of the same words.
    pub shares_words: bool,
}

impl Private {
    /// The bytes of private memory that a transfer at `within` covers, if they are whole words of this variable and no
    /// pointer.
    pub fn whole_words(&self, within: u64, transfer: &Transfer) -> Option<Range<usize>> {
        let size = u64::from(transfer.size);
        let is_plain = within <= self.size.checked_sub(size)?
            && (within | size).is_multiple_of(4)
            && within.is_multiple_of(transfer.align.max(1).into())
            && !transfer.ty.scalar.is_pointer();
        is_plain.then(|| (self.offset + within) as usize..(self.offset + within + size) as usize)
    }
}

/// A place in the source, as reached through inlined calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub location: Location,
    pub function: Handle<Function>,
    /// The call at which `function` was inlined.
    pub caller: Option<SiteId>,
}

/// A function that is really called.
pub(crate) struct Routine {
    pub entry: BlockId,
    pub parameters: Box<[Reg]>,
    pub results: Box<[Reg]>,
}

/// A value that is fixed before a work-item starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Constant(u64),
    Tag(Tag),
    /// So many undefined bits, from a variable if it is known.
    Undefined(u32, Option<Handle<Variable>>),
    /// A component of a kernel argument; for a pointer, its address and then its tag.
    Argument {
        index: u32,
        component: u32,
    },
    /// A work-item function, for one dimension if it takes any.
    Query(Query, u8),
    /// A component, of so many bits, of an observer's copy of a variable. [`Op::Assign`] writes it.
    Promoted {
        variable: Handle<Variable>,
        component: u8,
        bits: u32,
    },
}
