//! Finds the commands that their own queue held up, which no wait list tells.

use clscope_analysis::{CommandKind, Model, Timing};

use super::lanes::Lane;

/// Pairs of a command in a queue's `lane` and the one before it, where that had not ended when the command was
/// queued. In an out-of-order queue, only a barrier holds up what comes after it.
pub fn find(model: &Model, lane: &Lane) -> Vec<(u32, u32)> {
    let commands = &model.commands;
    let is_in_order = !model.queues[lane.source].out_of_order;
    let has_started = |command: usize| commands.timing[command].has_span();
    let mut order: Vec<usize> = lane.items.iter().flatten().map(|&command| command as usize).collect();
    order.retain(|&command| commands.timing[command] != Timing::Failed);
    // Threads may share a queue, so the device's times tell the order better than the calls do.
    order.sort_by_key(|&command| {
        (!has_started(command), commands.start_ns[command], commands.end_ns[command], command)
    });

    let mut pairs = Vec::new();
    let mut obstacle = None;
    for command in order {
        let blocker = obstacle.filter(|&before: &usize| match commands.timing[before] {
            Timing::Timed => has_started(command) && commands.end_ns[before] > commands.queued_ns[command],
            _ => before < command,
        });
        pairs.extend(blocker.map(|blocker| (command as u32, blocker as u32)));
        let is_ordered = is_in_order || commands.kind[command] == CommandKind::Barrier;
        // One that never started is in the way only if it was held up itself. Otherwise it just has no times.
        if is_ordered && (has_started(command) || blocker.is_some()) {
            obstacle = Some(command);
        }
    }
    pairs
}
