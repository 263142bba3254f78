//! The slices that each piece of advice is about.

use clscope_analysis::{Advice, Instances, Model};

use super::codec::Column;
use super::encode::SliceIndex;
use super::tables::Target;

/// Adds the slices of `advice` to `column`, and gives a target that says where they are in it. There is none if the
/// page shows none of them.
pub fn encode(model: &Model, advice: &Advice, places: &SliceIndex, column: &mut Column) -> Option<Target> {
    let first = column.len();
    let mut worst_end = None;
    for instances in &advice.instances {
        let mut slices: Vec<u32> = slices_of(model, instances, places).collect();
        slices.sort_unstable();
        slices.dedup();
        slices.into_iter().for_each(|slice| column.push_difference(slice.into()));
        worst_end = worst_end.or((column.len() > first).then(|| column.len()));
    }
    Some(Target::Instances([first, worst_end?, column.len()]))
}

fn slices_of(model: &Model, instances: &Instances, places: &SliceIndex) -> impl Iterator<Item = u32> {
    // Without device times a command has no slice, and its call stands for it.
    let of_command = |&command: &u32| {
        places.command(command).or_else(|| places.call(model.commands.call[command as usize]))
    };
    let commands = instances.commands.iter().filter_map(of_command);
    let calls = instances.calls.iter().filter_map(|&call| places.call(call));
    commands.chain(calls).chain(instances.gaps.iter().filter_map(|&gap| places.gap(gap)))
}
