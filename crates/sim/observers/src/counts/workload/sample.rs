//! Counts the events of as many work-groups as a fixed amount of effort allows.
//!
//! Effort is counted in events and not in time, so that a launch gives the same sample on every machine. The clock is only
//! a last resort.

use std::time::{Duration, Instant};

use clscope_device::MemoryModel;
use clscope_engine::observe::{Event, Position, View};
use clscope_findings as findings;
use clscope_ir::builtin::Operation;
use clscope_ir::{Location, Module, Op, Terminator};
use clscope_workload::{AccessKind, Hardware, Order, Space, Splits};

use super::accesses::{Accesses, Key};
use super::callers::library_files;
use super::compiled::Compiled;
use crate::counts::divergence::{Divergence, Layout};
use crate::steps::{PerStep, Step};

/// No team of work-groups is started that would take the effort past this. One work-item's access is 1.
const EFFORT: u64 = 6_000_000;
const EFFORT_OF_EVENT: u64 = 20;

/// What one block did. It is kept at the block's terminator.
#[derive(Clone, Copy, Default)]
pub struct BlockCounts {
    /// How often work-items ran it, and how often sub-groups did.
    pub items: u64,
    pub issues: u64,
    pub splits: Splits,
}

pub struct Sample<'m> {
    module: &'m Module,
    /// For each of the module's files.
    is_library: Vec<bool>,
    layout: Layout,
    pub compiled: PerStep<Compiled>,
    pub blocks: PerStep<BlockCounts>,
    pub accesses: Accesses,
    divergence: Divergence,
    /// The step that is running, to which accesses belong.
    running: Option<Position>,
    pub begun_groups: u64,
    pub ended_groups: u64,
    /// Whether a work-group was given up for taking too long.
    pub is_cut_short: bool,
    /// The bytes of local memory that one work-group has.
    pub local_bytes: Option<u64>,
    teams: u64,
    effort: u64,
    events: u64,
    start: Instant,
    patience: Duration,
}

impl<'m> Sample<'m> {
    pub fn new(
        module: &'m Module,
        compiled: PerStep<Compiled>,
        layout: Layout,
        model: MemoryModel,
        order: &Order,
    ) -> Self {
        Self {
            module,
            is_library: library_files(module),
            layout,
            compiled,
            blocks: PerStep::new(module, |_| BlockCounts::default()),
            accesses: Accesses::new(layout, model, order.hardware),
            divergence: Divergence::default(),
            running: None,
            begun_groups: 0,
            ended_groups: 0,
            is_cut_short: false,
            local_bytes: None,
            teams: 0,
            effort: 0,
            events: 0,
            start: Instant::now(),
            patience: Duration::try_from_secs_f64(order.seconds).unwrap_or_default(),
        }
    }

    pub fn add(&mut self, event: &Event<'_>, view: &mut dyn View) {
        self.effort += EFFORT_OF_EVENT;
        self.events += 1;
        match *event {
            Event::GroupBegin(_) => self.begun_groups += 1,
            Event::GroupEnd(_) => self.end_group(view),
            Event::ItemsBegin if self.local_bytes.is_none() => {
                let objects = view.active().first().map(|&member| view.objects(member)).unwrap_or_default();
                let local = objects.iter().filter(|(_, object)| object.space == findings::Space::Local);
                self.local_bytes = Some(local.map(|(_, object)| object.size).sum());
            }
            Event::Barrier { .. } => self.accesses.barrier(),
            Event::Before(position) => {
                self.running = Some(position);
                let step = Step::at(self.module, position);
                if step.op().is_none() {
                    self.end_block(step, view);
                }
            }
            Event::Access { kind, space, size } => {
                if let Some(key) = self.running.and_then(|position| self.key(position, kind, space, view)) {
                    self.effort += view.active().len() as u64 * size.div_ceil(16);
                    self.accesses.add(key, &self.compiled[key.position], size, view);
                }
            }
            _ => {}
        }
        // Reading the clock costs as much as an event does.
        if self.events.is_multiple_of(256) && self.start.elapsed() > 2 * self.patience {
            self.is_cut_short = self.begun_groups > self.ended_groups;
            view.abort();
        }
    }

    fn key(
        &self,
        position: Position,
        kind: findings::AccessKind,
        space: findings::Space,
        view: &dyn View,
    ) -> Option<Key> {
        let kind = match kind {
            findings::AccessKind::Read | findings::AccessKind::AtomicRead => AccessKind::Read,
            findings::AccessKind::Write => AccessKind::Write,
            findings::AccessKind::AtomicWrite => AccessKind::Atomic,
        };
        let is_of_image = matches!(Step::at(self.module, position).op(), Some(&Op::CallBuiltin(builtin, _))
            if matches!(self.module.builtins[builtin].operation(), Operation::ImageRead(_) | Operation::ImageWrite(_)));
        let space = match space {
            _ if is_of_image => Space::Image,
            findings::Space::Global => Space::Global,
            findings::Space::Constant => Space::Constant,
            findings::Space::Local => Space::Local,
            _ => return None,
        };
        let is_own = |at: &Location| !self.is_library[at.file.index()];
        let caller = match view.active().first() {
            Some(&member) if !is_own(&Step::at(self.module, position).location()) => {
                view.stack(member).into_iter().map(|frame| frame.location).find(is_own)
            }
            _ => None,
        };
        Some(Key { position, caller, kind, space })
    }

    fn end_block(&mut self, step: Step<'_>, view: &dyn View) {
        let (position, items) = (step.position, view.active().len() as u64);
        self.blocks[position].items += items;
        if self.layout.sub_group_size == 1 {
            self.blocks[position].issues += items;
            return;
        }
        let Compiled { block_issues, block_requests, .. } = self.compiled[position];
        let branches = matches!(step.block.terminator, Terminator::Branch { .. } | Terminator::Switch { .. });
        for sub_group in self.layout.sub_groups(view.active()) {
            self.blocks[position].issues += 1;
            self.divergence.ran(sub_group, branches.then_some(position), |idle| {
                let share = f64::from(idle.lanes) / self.layout.sub_group_size as f64;
                let splits = &mut self.blocks[idle.branch].splits;
                splits.count += f64::from(u8::from(idle.is_new));
                splits.issues += block_issues;
                splits.idle_issues += block_issues * share;
                splits.idle_requests += block_requests * share;
            });
        }
    }

    fn end_group(&mut self, view: &mut dyn View) {
        self.ended_groups += 1;
        if self.ended_groups < self.begun_groups {
            return;
        }
        self.teams += 1;
        self.accesses.end_team();
        self.divergence.clear();
        if self.effort + self.effort / self.teams > EFFORT || self.start.elapsed() > self.patience {
            view.abort();
        }
    }
}

/// The work-items that run an instruction together.
pub fn sub_group_size(hardware: Hardware, on_gpu: u32) -> u32 {
    match hardware {
        Hardware::Gpu => on_gpu,
        Hardware::Cpu { lanes } => lanes.clamp(1, 128),
    }
}
