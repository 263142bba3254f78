//! Checks a function's shape: block order, loops, and that each definition dominates its uses.

use super::{Check, require};
use crate::{Block, Dominators, Function, Handle, Loop, Predecessors, ValueId};

pub(super) fn check(function: &Function) -> Check {
    require(!function.blocks.is_empty(), "no blocks")?;
    loops(function)?;
    for (handle, block) in function.blocks.iter() {
        let repeats = block.innermost_loop.map(|l| &function.loops[l]).filter(|l| l.last == handle);
        for target in block.terminator.successors() {
            require(function.blocks.get(target).is_some(), "an edge leads nowhere")?;
            let in_order = target > handle || repeats.is_some_and(|l| l.header == target);
            require(in_order, "an edge goes backward, but not from the end of a loop to its header")?;
        }
    }
    let predecessors = Predecessors::new(&function.blocks);
    for handle in function.blocks.handles() {
        let first = predecessors.of(handle).first();
        require(first.map_or(handle.index() == 0, |&first| first < handle), "a block is unreachable")?;
    }
    dominance(function, &predecessors)
}

fn loops(function: &Function) -> Check {
    let mut upcoming = function.loops.iter().peekable();
    let mut open: Vec<(Handle<Loop>, &Loop)> = Vec::new();
    for (handle, block) in function.blocks.iter() {
        if let Some((entered, inner)) = upcoming.next_if(|(_, l)| l.header == handle) {
            require(inner.parent == open.last().map(|outer| outer.0), "a loop has the wrong parent")?;
            open.push((entered, inner));
        }
        require(block.innermost_loop == open.last().map(|l| l.0), "a block names the wrong loop")?;
        open.pop_if(|(_, l)| l.last == handle);
    }
    require(upcoming.next().is_none() && open.is_empty(), "loops do not nest")
}

/// A block, and a position in it: 0 for phis and parameters, then each instruction's.
type Point = (Handle<Block>, usize);

fn definitions(function: &Function) -> Result<Vec<Option<Point>>, &'static str> {
    let start = (Handle::new(0), 0);
    let mut points: Vec<_> =
        function.values.items().iter().map(|v| v.constant.as_ref().map(|_| start)).collect();
    let mut define = |value: ValueId, point| {
        let slot = points.get_mut(value.index()).ok_or("no such value")?;
        require(slot.replace(point).is_none(), "a value is defined twice")
    };
    function.parameters.iter().try_for_each(|&parameter| define(parameter, start))?;
    for (handle, block) in function.blocks.iter() {
        block.phis.iter().try_for_each(|phi| define(phi.result, (handle, 0)))?;
        for (position, instruction) in block.instructions.iter().enumerate() {
            instruction.result.map_or(Ok(()), |result| define(result, (handle, position + 1)))?;
        }
    }
    Ok(points)
}

fn dominance(function: &Function, predecessors: &Predecessors) -> Check {
    let points = definitions(function)?;
    let dominators = Dominators::new(predecessors);
    let available = |value: ValueId, (block, position): Point| match points.get(value.index()) {
        Some(&Some((home, defined))) if home == block => defined < position,
        Some(&Some((home, _))) => dominators.dominates(home, block),
        _ => false,
    };
    let mut sound = true;
    for (handle, block) in function.blocks.iter() {
        for phi in &block.phis {
            let mut sources: Vec<_> = phi.incoming.iter().map(|input| input.0).collect();
            sources.sort_unstable();
            require(
                !sources.is_empty() && sources == predecessors.of(handle),
                "a phi does not match the edges",
            )?;
            sound &= phi.incoming.iter().all(|&(from, value)| available(value, (from, usize::MAX)));
        }
        for (position, instruction) in block.instructions.iter().enumerate() {
            instruction.op.for_each_operand(|value| sound &= available(value, (handle, position + 1)));
        }
        sound &= block.terminator.operand().is_none_or(|value| available(value, (handle, usize::MAX)));
    }
    require(sound, "a value is used where it may not be defined")
}
