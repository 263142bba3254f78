//! Spares the interpreter steps that do no work: jumps to the next block, and moves into phis.

use rustc_hash::FxHashMap;

use super::draft::{Draft, DraftBlock, DraftRoutine, Step};
use crate::code::{BlockId, Exit, LoopKind, Op};

/// Joins blocks that always run one after the other, and has results computed straight into phis.
pub(super) fn tidy(draft: &mut Draft) {
    let mut use_counts = vec![0u32; draft.slots.len()];
    for routine in &draft.routines {
        let exits = routine.blocks.iter().filter_map(|block| block.exit.operand());
        let inputs = routine.steps().flat_map(|step| step.inputs.iter().copied());
        for slot in inputs.chain(exits).chain(routine.results.iter().copied()) {
            use_counts[slot.index()] += 1;
        }
    }
    for routine in &mut draft.routines {
        join_blocks(routine);
        for block in &mut routine.blocks {
            absorb_moves(block, &use_counts);
            // A work-item with nothing left to do can retire without waiting for the others.
            while matches!(
                (&block.exit, block.steps.last()),
                (Exit::Finish, Some(Step { op: Op::End(_), .. }))
            ) {
                block.steps.pop();
            }
        }
    }
}

fn join_blocks(routine: &mut DraftRoutine) {
    let predecessors = routine.predecessors();
    let meets = |block: &DraftBlock| matches!(block.steps.first(), Some(Step { op: Op::Meet(_), .. }));
    let mut joined: Vec<DraftBlock> = Vec::new();
    let mut places = Vec::new();
    for (index, mut block) in std::mem::take(&mut routine.blocks).into_iter().enumerate() {
        let stands_alone = meets(&block)
            || matches!(block.exit, Exit::Repeat { kind, .. } if kind != LoopKind::Plain)
            || matches!(block.exit, Exit::Return);
        match joined.last_mut() {
            Some(last)
                if matches!(last.exit, Exit::Jump(target) if target as usize == index)
                    && predecessors[index].len() == 1
                    && !stands_alone
                    && !matches!(last.steps.last(), Some(Step { op: Op::Call(_) | Op::Meet(_), .. })) =>
            {
                last.steps.append(&mut block.steps);
                (last.exit, last.exit_site) = (block.exit, block.exit_site);
            }
            _ => joined.push(block),
        }
        places.push(joined.len() as BlockId - 1);
    }
    for block in &mut joined {
        block.exit = block.exit.map(|slot| slot, |target| places[target as usize]);
    }
    routine.blocks = joined;
}

/// Turns `t = f(..); ..; x = t` into `x = f(..)` where nothing else uses `t`, and nothing between uses `x`.
fn absorb_moves(block: &mut DraftBlock, use_counts: &[u32]) {
    if !block.steps.iter().any(|step| matches!(step.op, Op::Move { .. })) {
        return;
    }
    let mut computed_at = FxHashMap::default();
    let mut touched_at = FxHashMap::default();
    let mut kept: Vec<Step> = Vec::with_capacity(block.steps.len());
    for step in std::mem::take(&mut block.steps) {
        if let (Op::Move { .. }, &[to], &[from]) = (&step.op, &step.outputs[..], &step.inputs[..])
            && use_counts[from.index()] == 1
            && let Some(&at) = computed_at.get(&from)
            && touched_at.get(&to).is_none_or(|&touched| touched <= at)
        {
            let computation: &mut Step = &mut kept[at];
            computation.outputs[0] = to;
            touched_at.insert(to, at);
            continue;
        }
        for &slot in step.inputs.iter().chain(&step.outputs) {
            touched_at.insert(slot, kept.len());
        }
        if let Op::Apply(_) = step.op {
            computed_at.insert(step.outputs[0], kept.len());
        }
        kept.push(step);
    }
    block.steps = kept;
}
