//! The slices that each piece of advice, and each analysis of a kernel, is about. They share one column.

use clscope_analysis::{Advice, Analysis, Instances, Model};

use super::codec::Column;
use super::places::SliceIndex;
use super::tables::Target;

pub struct InstanceColumn<'a> {
    model: &'a Model,
    places: &'a SliceIndex,
    pub column: Column,
}

impl<'a> InstanceColumn<'a> {
    pub fn new(model: &'a Model, places: &'a SliceIndex) -> Self {
        Self { model, places, column: Column::default() }
    }

    /// Adds the slices of `advice`, and gives where they are. There is no target if the page shows none of them.
    pub fn add_advice(&mut self, advice: &Advice) -> Option<Target> {
        let first = self.column.len();
        let mut worst_end = None;
        for instances in &advice.instances {
            let end = self.add(instances);
            worst_end = worst_end.or((end > first).then_some(end));
        }
        Some(Target::Instances([first, worst_end?, self.column.len()]))
    }

    /// The same for the launches that have the shape of `analysis`.
    pub fn add_launches(&mut self, analysis: &Analysis) -> Option<Target> {
        let first = self.column.len();
        let end = self.add(&Instances { commands: analysis.commands.clone(), ..Instances::default() });
        (end > first).then_some(Target::Instances([first, end, end]))
    }

    /// Adds the slices in order, and gives the column's new length.
    fn add(&mut self, Instances { calls, commands, gaps }: &Instances) -> u32 {
        let Self { model, places, column } = self;
        // Without device times a command has no slice, and its call stands for it.
        let of_command = |&command: &u32| {
            places.command(command).or_else(|| places.call(model.commands.call[command as usize]))
        };
        let mut slices: Vec<u32> = commands.iter().filter_map(of_command).collect();
        slices.extend(calls.iter().filter_map(|&call| places.call(call)));
        slices.extend(gaps.iter().filter_map(|&gap| places.gap(gap)));
        slices.sort_unstable();
        slices.dedup();
        slices.into_iter().for_each(|slice| column.push_difference(slice.into()));
        column.len()
    }
}
