//! Runs the lanes of one batch, block by block.

use super::policy::{Pace, Policy, Repeat};
use crate::exec::{Executor, control, execute, scalar_loop};
use crate::lanes::{Lanes, Mask};
use crate::prepare::code::{Block, BlockId, Exit, LoopKind, SiteId};

/// Up to this many lanes run faster one after the other, in the scalar form of their loop, than together.
/// The number suits machine code. It is the same before a loop is compiled, so that no order depends on earlier launches.
const FEW_LANES: usize = 12;

/// Why a batch stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// Every lane has finished or waits at a sync point.
    Blocked,
    /// It has looped for a while. This lane was at the back edge with this site.
    Paused {
        lane: usize,
        site: SiteId,
        /// Other lanes could have run, but must wait for those of their sub-group that are in the loop.
        holds_others_back: bool,
    },
    Aborted,
}

/// Runs until no lane can, or the policy calls for a pause.
#[inline(never)]
pub(super) fn run(executor: &mut Executor<'_>, policy: Policy, pace: &mut Pace) -> Stop {
    let blocks = &executor.plan().code.blocks[..];
    while let Some(mut id) = control::resume(executor) {
        if executor.plan().in_lock_step {
            control::note_active_lanes(executor);
        }
        loop {
            let block = &blocks[id as usize];
            if let Some(instruction) = execute(executor, &block.instructions) {
                if !control::leave_block(executor, id, instruction) {
                    return Stop::Aborted;
                }
                break;
            }
            let next = match block.exit {
                Exit::Jump(next) => Some(next),
                Exit::Branch { condition, then, otherwise } => {
                    control::branch(executor, block, condition, [then, otherwise])
                }
                Exit::Repeat { header, kind: LoopKind::Plain } if pace.try_repeat() => Some(header),
                _ => match take_rare_exit(executor, policy, pace, id, block) {
                    Ok(next) => next,
                    Err(stop) => return stop,
                },
            };
            match next {
                Some(next) if executor.batch().flow.is_clear_up_to(next) => id = next,
                Some(next) => break control::send(executor, next, executor.lanes().mask),
                None => break,
            }
        }
    }
    Stop::Blocked
}

/// Returns the next block if all active lanes go on to it.
#[inline(never)]
fn take_rare_exit(
    executor: &mut Executor<'_>,
    policy: Policy,
    pace: &mut Pace,
    id: BlockId,
    block: &Block,
) -> Result<Option<BlockId>, Stop> {
    let (active, first) = (executor.lanes().mask, executor.lanes().first);
    match block.exit {
        Exit::Switch { value, ref cases, default } => {
            return Ok(control::switch(executor, block, value, cases, default));
        }
        Exit::Repeat { header, kind: LoopKind::Plain } if pace.fuel() > 0 => {
            return Ok(Some(repeat_quickly(executor, policy, pace, id, header)));
        }
        Exit::Repeat { header, kind } => {
            let (geometry, first_member) = (&executor.plan().geometry, executor.batch().first_member);
            let with_companions = |lanes| match policy.keeps_together() {
                true => {
                    geometry.sub_groups(first_member, lanes).fold(lanes, |all, more| all | Mask::range(more))
                }
                false => lanes,
            };
            match policy.repeat(kind, executor.lanes().count, pace, executor.batch_mut()) {
                Repeat::Together => return Ok(Some(header)),
                Repeat::FirstAlone => {
                    let ahead = with_companions(Mask::one(first)) & active;
                    if ahead != active {
                        control::send(executor, id, active - ahead);
                        executor.activate(ahead);
                    }
                    return Ok(Some(header));
                }
                Repeat::Yield(turn) => {
                    executor.batch_mut().flow.put_off(turn, (id, active), with_companions(active));
                }
                Repeat::Pause(turn) => {
                    let held =
                        executor.batch_mut().flow.put_off(turn, (header, active), with_companions(active));
                    let looping =
                        held.first().and_then(|lane| (with_companions(Mask::one(lane)) & active).first());
                    let lane = looping.unwrap_or(first);
                    return Err(Stop::Paused {
                        lane,
                        site: block.exit_site,
                        holds_others_back: !held.is_empty(),
                    });
                }
            }
        }
        Exit::Return => control::end_routine(executor, id),
        Exit::Finish => control::end_kernel(executor),
        Exit::Jump(_) | Exit::Branch { .. } => unreachable!("the caller takes the common exits"),
    }
    Ok(None)
}

/// Takes a loop's back edge, and goes on in the loop's scalar form if that suits the lanes. Returns the next block of
/// the lanes that are then active.
fn repeat_quickly(
    executor: &mut Executor<'_>,
    policy: Policy,
    pace: &mut Pace,
    latch: BlockId,
    header: BlockId,
) -> BlockId {
    pace.pay(1);
    let (Lanes { mask: active, first, count, .. }, code) = (*executor.lanes(), executor.plan().code);
    let Some(tiers) = code.scalar_loop(latch).filter(|_| pace.futile != Some(latch)) else { return header };
    let code = tiers.scalar();
    if !scalar_loop::can_run(executor, code, header, active) {
        if count > FEW_LANES
            || policy.keeps_together()
            || !scalar_loop::can_run(executor, code, header, Mask::one(first))
        {
            return header;
        }
        control::send(executor, header, active - Mask::one(first));
        executor.activate(Mask::one(first));
    }
    match scalar_loop::run(executor, tiers, pace.fuel()) {
        Some(stretch) => {
            pace.pay(stretch.back_edges);
            stretch.next
        }
        None => {
            pace.futile = (pace.fuel() > 0).then_some(latch);
            header
        }
    }
}
