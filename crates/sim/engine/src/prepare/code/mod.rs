//! A kernel as the interpreter runs it: scalar instructions on numbered registers.

mod block;
mod effects;
mod guard;
mod instruction;
mod kernel;
mod memory_model;
#[expect(unsafe_code, reason = "it runs machine code")]
mod native;
mod scalar_loop;
mod tag;

pub(crate) use self::block::{Block, BlockId, Exit, LoopKind};
pub(crate) use self::effects::KernelEffects;
pub(crate) use self::guard::{ArgumentRule, Confinement, Guard, GuardedAccess, Numbers};
pub(crate) use self::instruction::{
    AsyncCopy, AtomicAction, AtomicOp, CollectiveOp, CopyOp, Expiry, GroupAction, GroupOp, IndexCheck,
    Instruction, ItemFunction, MAX_COMPONENTS, Marker, Op, PerItemOp, Requirement, Rule, SiteId, SubGroupOp,
    Transfer,
};
pub(crate) use self::kernel::{AccessSites, Code, Input, Objects, Private, Routine, Site};
pub(crate) use self::memory_model::{
    Family, FenceFlags, Fenced, MemoryOrder, MemoryScope, Synchronization, Synchronizer,
};
pub(crate) use self::native::TieredLoop;
pub(crate) use self::scalar_loop::{ScalarLoop, ScalarStep, Stretch, Value, Values};
pub(crate) use self::tag::{Stray, Tag};
pub(crate) use crate::lanes::{Reg, RegisterSet};
