//! Runs a loop for one work-item, or once for lanes that all agree, without the cost of masks and rows.
//!
//! The run stops at any step that a check must see. The loop is then run again from the same state, but only
//! to the end of the last whole iteration. The ordinary instructions take over from there, reach the same
//! step, and report it.

use super::executor::Executor;
use crate::lanes::Mask;
use crate::prepare::code::{BlockId, ScalarLoop, ScalarStep, Stretch, Tag, TieredLoop, Value, Values};

/// Whether the lanes, which are at the loop's `header`, all have the same defined values.
pub(crate) fn can_run(executor: &Executor<'_>, code: &ScalarLoop, header: BlockId, lanes: Mask) -> bool {
    let (registers, live) = (executor.registers(), &executor.plan().code.blocks[header as usize].live);
    let is_alone = lanes.count() == 1;
    (0..).zip(&code.registers).all(|(value, &reg): (usize, _)| {
        let is_good = registers.undefined_lanes(reg, &lanes).is_none()
            && (is_alone || registers.uniform(reg).is_some());
        is_good || (!live.contains(reg) && code.written.contains(&(value as Value)))
    })
}

/// Runs the loop for the active lanes, for which [`can_run`] holds, over at most so many back edges. Returns nothing if
/// not even one iteration could be run.
#[inline(never)]
pub(crate) fn run(executor: &mut Executor<'_>, tiers: &TieredLoop, mut most: u32) -> Option<Stretch> {
    let code = tiers.scalar();
    let (mut values, lane): (Values, _) = ([0; _], executor.lanes().first);
    let stretch = loop {
        if most == 0 {
            return None;
        }
        values
            .iter_mut()
            .zip(&code.registers)
            .for_each(|(value, &reg)| *value = executor.registers().get(reg, lane));
        let mut load = |tag, address, shape| match Tag::from_bits(tag) {
            Tag::Global(region) => executor.read_unwatched(region, address, shape),
            _ => None,
        };
        let attempt = match tiers.native() {
            Some(native) => native.run(&mut values, most, &mut load),
            None => interpret(code, &mut values, most, &mut load),
        };
        match attempt {
            Ok(stretch) => break stretch,
            Err(back_edges) => most = back_edges,
        }
    };
    tiers.note_interpreted(stretch.back_edges, &executor.plan().code.opcodes);
    let live = &executor.plan().code.blocks[stretch.next as usize].live;
    for &value in &code.written {
        let (reg, value) = (code.registers[usize::from(value)], values[usize::from(value)]);
        if live.contains(reg) {
            let inactive = executor.inactive(reg);
            let (batch, lanes) = executor.active();
            batch.registers.set(reg, value, lanes, inactive);
        }
    }
    Some(stretch)
}

/// Runs the steps once. If it meets a step that it cannot take, the error is the number of back edges taken
/// before that.
#[inline(always)]
fn interpret(
    code: &ScalarLoop,
    values: &mut Values,
    most: u32,
    load: &mut impl FnMut(u64, u64, (usize, u32)) -> Option<u64>,
) -> Result<Stretch, u32> {
    let (mut at, mut back_edges) = (usize::from(code.entry), 0);
    loop {
        let value = |position: Value| values[usize::from(position)];
        let (to, result) = match code.steps[at] {
            ScalarStep::Apply { ref op, to, from: [a, b, c] } => {
                match op.checked(value(a), value(b), value(c)) {
                    (result, false) => (to, result),
                    (_, true) => return Err(back_edges),
                }
            }
            ScalarStep::Move { to, from } => (to, value(from)),
            ScalarStep::Load { to, address, tag, size, align } => {
                (to, load(value(tag), value(address), (size.into(), align)).ok_or(back_edges)?)
            }
            ScalarStep::CheckIndex { to, tag, index, length } if value(index) < length => (to, value(tag)),
            ScalarStep::CheckIndex { .. } => return Err(back_edges),
            ScalarStep::Jump(label) => {
                at = label.into();
                continue;
            }
            ScalarStep::Branch { condition, then, otherwise } => {
                // A conditional move here would make each step wait for the condition before it.
                if value(condition) as u32 != 0 {
                    at = std::hint::black_box(then).into();
                } else {
                    at = otherwise.into();
                }
                continue;
            }
            ScalarStep::Repeat(label, next) => {
                (at, back_edges) = (label.into(), back_edges + 1);
                if back_edges == most {
                    return Ok(Stretch { next, back_edges });
                }
                continue;
            }
            ScalarStep::Leave(next) => return Ok(Stretch { next, back_edges }),
        };
        values[usize::from(to)] = result;
        at += 1;
    }
}
