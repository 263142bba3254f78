//! Counts the events of one launch, step by step.

use std::cell::{Cell, RefCell};
use std::ops::AddAssign;

use clscope_device::MemoryModel;
use clscope_engine::observe::{Event, Position, View};
use clscope_findings::{AccessKind, Space};
use clscope_ir::{Module, Terminator};
use clscope_workload::{Memory, Requests, Splits};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::divergence::{Divergence, Layout};
use super::model::{self, SameWord, Stride};
use crate::WatchedLaunch;
use crate::steps::{PerStep, Step};

/// The address spaces, in the order of [`Costs::bytes`].
pub const SPACES: [Space; 4] = [Space::Global, Space::Constant, Space::Local, Space::Private];

/// How many requests or branches were slow, out of all.
#[derive(Clone, Copy, Default)]
pub struct Ratio {
    pub slow: u64,
    pub all: u64,
}

impl Ratio {
    fn count(&mut self, is_slow: bool) {
        self.slow += u64::from(is_slow);
        self.all += 1;
    }
}

/// What adds up over the steps of a line.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    /// For each space, the bytes read and written.
    pub bytes: [u64; 4],
    pub divergent: Ratio,
    pub uncoalesced: Ratio,
    pub conflicting: Ratio,
}

impl AddAssign for Costs {
    fn add_assign(&mut self, other: Self) {
        self.bytes.iter_mut().zip(other.bytes).for_each(|(mine, theirs)| *mine += theirs);
        let mine = [&mut self.divergent, &mut self.uncoalesced, &mut self.conflicting];
        for (mine, theirs) in mine.into_iter().zip([other.divergent, other.uncoalesced, other.conflicting]) {
            mine.slow += theirs.slow;
            mine.all += theirs.all;
        }
    }
}

/// What one step did.
#[derive(Default)]
pub struct StepCounts {
    /// One for each time that a work-item ran it.
    pub executions: u64,
    /// For a branch or a switch, how often each of its successors was chosen.
    pub taken: Vec<u64>,
    pub costs: Costs,
    /// If requests are judged: those of an access, and the lanes that a branch left idle.
    pub requested: Vec<Requested>,
    pub splits: Splits,
}

/// The requests of one kind that a step made.
pub struct Requested {
    /// `read`, `write` or `atomic`.
    pub kind: &'static str,
    pub memory: Memory,
    pub requests: Requests,
    pub stride: Stride,
}

/// The counts of each step. Each has a lock of its own, so that threads seldom wait.
pub type Steps = PerStep<Mutex<StepCounts>>;

/// The counts of a launch that is running.
pub struct Tally<'m> {
    module: &'m Module,
    steps: Steps,
    layout: Layout,
    /// The model by which requests are judged, if they are. That takes most of the time of counting.
    memory_model: Option<MemoryModel>,
}

thread_local! {
    /// The step that this thread is running, to which its accesses belong.
    static RUNNING: Cell<Option<Position>> = const { Cell::new(None) };
    static DIVERGENCE: RefCell<Divergence> = RefCell::default();
}

impl<'m> Tally<'m> {
    pub fn new(run: WatchedLaunch<'m>, memory_model: Option<MemoryModel>) -> Self {
        let steps = PerStep::new(run.module(), |step| {
            let choices = if step.op().is_none() { step.block.terminator.successors().count() } else { 0 };
            let taken = if choices > 1 { vec![0; choices] } else { Vec::new() };
            Mutex::new(StepCounts { taken, ..StepCounts::default() })
        });
        Self {
            module: run.module(),
            steps,
            layout: Layout {
                group_size: run.launch.range.local.iter().product::<u64>() as usize,
                sub_group_size: run.launch.options.sub_group_size as usize,
            },
            memory_model,
        }
    }

    pub fn into_steps(self) -> Steps {
        self.steps
    }

    pub fn add(&self, event: &Event<'_>, view: &dyn View) {
        match *event {
            Event::GroupBegin(_) => DIVERGENCE.with_borrow_mut(Divergence::clear),
            Event::Before(position) => {
                RUNNING.set(Some(position));
                let (step, mut counts) = (Step::at(self.module, position), self.steps[position].lock());
                counts.executions += view.active().len() as u64;
                let branches = !counts.taken.is_empty();
                if branches {
                    self.branch(&step.block.terminator, view, &mut counts);
                }
                drop(counts);
                if step.op().is_none() && self.memory_model.is_some() {
                    self.count_idle_lanes(step, branches.then_some(position), view);
                }
            }
            Event::Access { kind, space, size } => {
                if let Some(position) = RUNNING.get() {
                    self.access(kind, space, size, view, &mut self.steps[position].lock());
                }
            }
            _ => {}
        }
    }

    /// Puts the lanes that missed a block down to their branches. `end` is the block's terminator.
    fn count_idle_lanes(&self, end: Step<'_>, branch: Option<Position>, view: &dyn View) {
        let instructions = (end.position.index + 1) as f64;
        DIVERGENCE.with_borrow_mut(|divergence| {
            for sub_group in self.layout.sub_groups(view.active()) {
                divergence.ran(sub_group, branch, |idle| {
                    let splits = &mut self.steps[idle.branch].lock().splits;
                    splits.issues += instructions;
                    splits.idle_issues +=
                        instructions * f64::from(idle.lanes) / self.layout.sub_group_size as f64;
                });
            }
        });
    }

    fn branch(&self, terminator: &Terminator, view: &dyn View, counts: &mut StepCounts) {
        for sub_group in self.layout.sub_groups(view.active()) {
            let (mut first, mut diverges) = (None, false);
            for value in sub_group.members.iter().filter_map(|&member| view.operand(member, 0)) {
                let choice = choice(terminator, value.components[0].value);
                counts.taken[choice] += 1;
                let target = terminator.successors().nth(choice);
                diverges |= *first.get_or_insert(target) != target;
            }
            counts.costs.divergent.count(diverges);
        }
    }

    fn access(&self, kind: AccessKind, space: Space, size: u64, view: &dyn View, counts: &mut StepCounts) {
        let StepCounts { costs, requested, .. } = counts;
        if let Some(index) = SPACES.iter().position(|&known| known == space) {
            costs.bytes[index] += size * view.active().len() as u64;
        }
        let Some(memory_model) = self.memory_model else { return };
        let (ratio, memory) = match space {
            Space::Global => (&mut costs.uncoalesced, Memory::Sectors),
            Space::Local => (&mut costs.conflicting, Memory::Banks),
            _ => return,
        };
        let kind = match kind {
            AccessKind::Read => "read",
            AccessKind::Write => "write",
            AccessKind::AtomicRead | AccessKind::AtomicWrite => "atomic",
        };
        let index =
            requested.iter().position(|it| (it.kind, it.memory) == (kind, memory)).unwrap_or_else(|| {
                requested.push(Requested {
                    kind,
                    memory,
                    requests: Requests::default(),
                    stride: Stride::default(),
                });
                requested.len() - 1
            });
        for sub_group in self.layout.sub_groups(view.active()) {
            let mut addresses: SmallVec<[u64; 64]> =
                sub_group.members.iter().filter_map(|&member| view.address(member)).collect();
            requested[index].stride.vote_all(&addresses);
            addresses.sort_unstable();
            let request = match memory {
                Memory::Sectors => model::global(memory_model, &addresses, size),
                Memory::Banks => model::local(memory_model, &addresses, size, SameWord::Shared),
            };
            ratio.count(match memory {
                Memory::Sectors => request.sectors > request.ideal_sectors,
                Memory::Banks => request.passes > request.ideal_passes,
            });
            requested[index].requests.add(&request, 1.0);
        }
    }
}

/// Which of its successors a branch or a switch chooses for `value`.
fn choice(terminator: &Terminator, value: u64) -> usize {
    match terminator {
        Terminator::Switch { cases, .. } => {
            cases.iter().position(|case| case.0 == value).unwrap_or(cases.len())
        }
        _ => usize::from(value == 0),
    }
}
