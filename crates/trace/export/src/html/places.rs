//! Which slice of the page shows each call, command and gap.

use clscope_analysis::Model;

use super::lanes::Kind;

const NO_SLICE: u32 = u32::MAX;

pub struct SliceIndex {
    calls: Vec<u32>,
    commands: Vec<u32>,
    gaps: Vec<u32>,
}

impl SliceIndex {
    pub fn new(model: &Model) -> Self {
        let [calls, commands, gaps] =
            [model.calls.len(), model.commands.len(), model.gaps.len()].map(|count| vec![NO_SLICE; count]);
        Self { calls, commands, gaps }
    }

    /// Notes that `slice` shows these items of a lane.
    #[inline]
    pub fn set(&mut self, kind: Kind, items: &[u32], slice: u32) {
        let slices = match kind {
            Kind::Queue => &mut self.commands,
            Kind::Calls => &mut self.calls,
            Kind::Gaps => &mut self.gaps,
            Kind::Ranges | Kind::Marks | Kind::Memory => return,
        };
        items.iter().for_each(|&item| slices[item as usize] = slice);
    }

    pub fn call(&self, call: u32) -> Option<u32> {
        look_up(&self.calls, call)
    }

    pub fn command(&self, command: u32) -> Option<u32> {
        look_up(&self.commands, command)
    }

    pub fn gap(&self, gap: u32) -> Option<u32> {
        look_up(&self.gaps, gap)
    }
}

fn look_up(slices: &[u32], item: u32) -> Option<u32> {
    slices.get(item as usize).copied().filter(|&slice| slice != NO_SLICE)
}
