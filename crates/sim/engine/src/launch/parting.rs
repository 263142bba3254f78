//! Finds the branch at which two work-items parted before a divergent barrier.
//!
//! Noting branches would slow every launch, so the one group is run again, on copies, with an observer that lists the
//! blocks of the two work-items. Where the lists differ, the two have parted, and they meet again at the branch's
//! immediate post-dominator. Most such branches are harmless. The one to blame is the first at which one of the two
//! comes to the barrier before they meet.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use clscope_findings::{self as findings, Detail, Divergence, Finding, Frame};
use clscope_ir::{Block, Function, Handle, Module, Op, Predecessors, Terminator, reverse_post_order};

use super::engine::Engine;
use super::inputs::Inputs;
use super::request::{Launch, Options};
use super::rerun::on_copies;
use crate::observe::{Event, Observer, Position, View};

/// The most steps that are listed for each work-item. If the two part later than that, the branch is not
/// found.
const MAX_STEPS: usize = 1 << 21;

/// What a work-item did.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Enter(Handle<Function>, Handle<Block>),
    Leave(Handle<Function>, Handle<Block>),
    /// It came to the operation that the finding is about.
    Arrive,
}

struct Recorder<'a> {
    module: &'a Module,
    operation: &'a findings::Location,
    /// Whether the operation may be inside a library, so that its location is that of a call.
    may_be_call: bool,
    /// The global ids of the two work-items.
    ids: [[u64; 3]; 2],
    paths: Mutex<[Vec<Step>; 2]>,
}

/// The branch at which the two work-items of a divergence parted, if a run from `inputs` shows it by the deadline.
pub fn parting(launch: &Launch<'_>, inputs: &Inputs, finding: &Finding, deadline: Instant) -> Option<Frame> {
    let Detail::Divergence { divergence, .. } = &finding.detail else { return None };
    if matches!(divergence, Divergence::Arguments { .. }) {
        return None;
    }
    let (arrived, other) = (finding.site.work_item?, finding.detail.other_site()?.work_item?);
    let module = launch.program.module();
    let operation = finding.site.location()?.as_compiled();
    let recorder = Recorder {
        module,
        operation,
        may_be_call: !finding.site.wrappers.is_empty(),
        ids: [arrived.global, other.global],
        paths: Mutex::default(),
    };
    on_copies(launch, inputs, deadline, |rerun, copies| {
        copies.reset();
        let options = Options { only_group: Some(arrived.group), ..rerun.options };
        Engine::new().run(&Launch { options, observer: Some(&recorder), ..*rerun });
        Some(())
    })?;
    let [first, second] = recorder.paths.into_inner().ok()?;
    let (function, block) = branch_to_blame(module, [&first, &second])?;
    let at = function.blocks[block].terminator_location;
    let location = findings::Location::new(&module.files[at.file].name, at.line, at.column);
    let name = module.inlined_calls(at).next().map_or(&function.name, |inlined| &inlined.function);
    Some(Frame { function: name.clone(), location: location.in_file(at.file.index()) })
}

impl Observer for Recorder<'_> {
    fn notify(&self, event: &Event<'_>, view: &mut dyn View) {
        let &Event::Before(Position { function, block, index }) = event else { return };
        let own_step = match self.module.functions[function].blocks[block].instructions.get(index) {
            Some(instruction) => {
                let (at, operation) = (instruction.location, self.operation);
                let is_there = (Some(at.file.index() as u32), at.line, at.column)
                    == (operation.file_index, operation.line, operation.column);
                let is_call = self.may_be_call && matches!(instruction.op, Op::Call(..));
                (is_there && (is_call || matches!(instruction.op, Op::CallBuiltin(..))))
                    .then_some(Step::Arrive)
            }
            None => Some(Step::Leave(function, block)),
        };
        let steps = [(index == 0).then_some(Step::Enter(function, block)), own_step];
        if steps == [None; 2] {
            return;
        }
        let mut paths = self.paths.lock().unwrap_or_else(PoisonError::into_inner);
        for (path, id) in paths.iter_mut().zip(self.ids) {
            // Members are in the order of their linear ids, in which the last dimension counts most.
            let key = |[x, y, z]: [u64; 3]| [z, y, x];
            if view
                .active()
                .binary_search_by_key(&key(id), |&member| key(view.work_item(member).global))
                .is_ok()
            {
                path.extend(steps.into_iter().flatten());
            }
        }
        if paths.iter().any(|path| path.len() > MAX_STEPS) {
            view.abort();
        }
    }
}

fn branch_to_blame<'m>(module: &'m Module, mut paths: [&[Step]; 2]) -> Option<(&'m Function, Handle<Block>)> {
    let mut joins = vec![None; module.functions.len()];
    loop {
        let shared = paths[0].iter().zip(paths[1]).position(|(first, second)| first != second)?;
        let Step::Leave(handle, branch) = paths[0][shared.checked_sub(1)?] else { return None };
        let function = &module.functions[handle];
        let join = joins[handle.index()].get_or_insert_with(|| post_dominators(function))[branch.index()];
        // If the branch has no post-dominator, the two meet when they return to the caller. OpenCL C has no
        // recursion, so a function's handle identifies the call.
        let is_join = |step: &Step| match (*step, join) {
            (Step::Enter(at, block), Some(join)) => (at, block) == (handle, join),
            (Step::Leave(at, block), None) => {
                at == handle && matches!(function.blocks[block].terminator, Terminator::Return(_))
            }
            _ => false,
        };
        for path in &mut paths {
            let apart = &path[shared..];
            let length =
                apart.iter().position(is_join).map_or(apart.len(), |at| at + usize::from(join.is_none()));
            if apart[..length].contains(&Step::Arrive) {
                return Some((function, branch));
            }
            *path = &apart[length..];
        }
    }
}

/// Each block's immediate post-dominator: the first other block that lies on every path from it to a return.
/// This is the algorithm of Cooper, Harvey and Kennedy ("A Simple, Fast Dominance Algorithm") on the reversed
/// graph, where node 0 is the function's end.
fn post_dominators(function: &Function) -> Vec<Option<Handle<Block>>> {
    let (blocks, predecessors) = (&function.blocks, Predecessors::new(&function.blocks));
    let node = |block: Handle<Block>| block.index() + 1;
    let returns = |block: Handle<Block>| matches!(blocks[block].terminator, Terminator::Return(_));
    let order = reverse_post_order(blocks.len() + 1, |from| {
        let earlier = match from.checked_sub(1) {
            Some(block) => predecessors.of(Handle::new(block)).to_vec(),
            None => blocks.handles().filter(|&block| returns(block)).collect(),
        };
        earlier.into_iter().map(node)
    });
    let mut rank = vec![0; blocks.len() + 1];
    order.iter().enumerate().for_each(|(position, &node)| rank[node] = position);

    let mut parents: Vec<Option<usize>> = vec![None; blocks.len() + 1];
    parents[0] = Some(0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &from in &order[1..] {
            let block = Handle::new(from - 1);
            let later = blocks[block].terminator.successors().map(node).chain(returns(block).then_some(0));
            let parent = later.filter(|&next| parents[next].is_some()).reduce(|mut a, mut b| {
                while a != b {
                    let deeper = if rank[a] > rank[b] { &mut a } else { &mut b };
                    *deeper = parents[*deeper].unwrap_or(0);
                }
                a
            });
            has_changed |= std::mem::replace(&mut parents[from], parent) != parent;
        }
    }
    parents[1..].iter().map(|&parent| Some(Handle::new(parent?.checked_sub(1)?))).collect()
}
