//! The commands that choose how far to run, and in which work-item.

use super::{Pause, number};
use crate::Result;
use crate::session::{Ids, Motion, find};

impl Pause<'_, '_> {
    pub(super) fn step(&self, over_calls: bool) -> Motion {
        let stack = self.stack();
        // `next` in an outer frame runs the inner ones to their end.
        let stack = if over_calls { &stack[self.frame..] } else { &stack };
        // From the header even a kernel of one line has a line to go to.
        let line = if self.is_at_start() { 0 } else { stack[0].location.line };
        let within = stack.iter().map(|frame| frame.function).filter(|_| over_calls).collect();
        if !self.session.running.contains(&self.session.focus) {
            return Motion::Anyone;
        }
        Motion::Step { from: (stack[0].function, line), within }
    }

    pub(super) fn finish(&self) -> Result<Motion> {
        let stack = self.stack();
        let caller = stack
            .get(self.frame + 1)
            .ok_or("This is the kernel itself, which has no caller; use `continue`.")?;
        self.say(format_args!("Run till exit from {}", self.describe(self.selected())));
        Ok(Motion::Return { to: caller.function })
    }

    pub(super) fn switch(&mut self, text: &str) -> Result<Option<Motion>> {
        let launch = self.session.run.launch;
        let (range, mut id) = (launch.range, launch.range.offset);
        let words: Vec<_> = text.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
        if !(1..=3).contains(&words.len()) {
            return Err("Give a global id of one to three numbers: workitem X [Y [Z]]".to_owned());
        }
        for (axis, word) in words.into_iter().enumerate() {
            id[axis] = number(word, "global ID")?;
        }
        let within =
            |axis: usize| id[axis].checked_sub(range.offset[axis]).filter(|&at| at < range.global[axis]);
        let [Some(x), Some(y), Some(z)] = [0, 1, 2].map(within) else {
            let last = [0, 1, 2].map(|axis| range.offset[axis] + range.global[axis] - 1);
            return Err(format!("Invalid global ID. They go from {} to {}.", Ids(range.offset), Ids(last)));
        };
        let group = [x / range.local[0], y / range.local[1], z / range.local[2]];
        if launch.options.quick && group != [0; 3] && group != range.groups().map(|count| count - 1) {
            return Err(format!("Work-item {} is in a work-group that --quick leaves out.", Ids(id)));
        }
        let member = find(self.view, &self.view.members(), id);
        if self.session.finished_groups.contains(&group)
            || member.is_some_and(|it| self.view.stack(it).is_empty())
        {
            return Err(format!("Work-item {} has already finished.", Ids(id)));
        }

        self.session.focus = id;
        let Some(member) = member.filter(|_| self.session.running.contains(&id)) else {
            return Ok(Some(Motion::Reach));
        };
        (self.member, self.frame, self.listed) = (member, 0, None);
        self.say(format_args!("Switched to work-item: {}", Ids(id)));
        self.show_line();
        Ok(None)
    }
}
