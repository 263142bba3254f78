//! The commands that choose how far to run, and in which work-item.

use clscope_engine::observe::StackFrame;
use clscope_ir::{Function, Handle};

use super::arguments::number;
use crate::Result;
use crate::pause::Pause;
use crate::state::Resume;
use crate::work_items::{Ids, find};

pub fn step(pause: &Pause<'_, '_>) -> Resume {
    leave_line(pause, pause.stack()[0], Vec::new())
}

/// In an outer frame, this runs the inner ones to their end.
pub fn next(pause: &Pause<'_, '_>) -> Resume {
    let callers = pause.stack()[pause.frame..].iter().map(|frame| frame.function).collect();
    leave_line(pause, pause.selected(), callers)
}

fn leave_line(pause: &Pause<'_, '_>, frame: StackFrame, within: Vec<Handle<Function>>) -> Resume {
    if !pause.state.running.contains(&pause.state.focus) {
        return Resume::AnyWorkItem;
    }
    // The header counts as line 0, so that a kernel of one line has a line to step to.
    let line = if pause.is_at_start() { 0 } else { frame.location.line };
    Resume::Step { from: (frame.function, line), within }
}

pub fn finish(pause: &Pause<'_, '_>) -> Result<Resume> {
    let stack = pause.stack();
    let caller = stack
        .get(pause.frame + 1)
        .ok_or("This is the kernel itself, which has no caller; use `continue`.")?;
    pause.say(format_args!("Run till exit from {}", pause.call(pause.selected())));
    Ok(Resume::Return { to: caller.function })
}

pub fn switch(pause: &mut Pause<'_, '_>, text: &str) -> Result<Option<Resume>> {
    let launch = pause.state.run.launch;
    let (range, mut id) = (launch.range, launch.range.offset);
    let words: Vec<_> = text.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
    if !(1..=3).contains(&words.len()) {
        return Err("Give a global id of one to three numbers: workitem X [Y [Z]]".to_owned());
    }
    for (axis, word) in words.into_iter().enumerate() {
        id[axis] = number(word, "global ID")?;
    }
    let within = |axis: usize| id[axis].checked_sub(range.offset[axis]).filter(|&at| at < range.global[axis]);
    let [Some(x), Some(y), Some(z)] = [0, 1, 2].map(within) else {
        let last = [0, 1, 2].map(|axis| range.offset[axis] + range.global[axis] - 1);
        return Err(format!("Invalid global ID. They go from {} to {}.", Ids(range.offset), Ids(last)));
    };
    let group = [x / range.local[0], y / range.local[1], z / range.local[2]];
    if launch.options.max_groups != u64::MAX && !range.sample(launch.options.max_groups).any(|id| id == group)
    {
        return Err(format!(
            "Work-item {} is in a work-group that --quick or --sample-groups leaves out.",
            Ids(id)
        ));
    }
    let member = find(pause.view, &pause.view.members(), id);
    if pause.state.finished_groups.contains(&group)
        || member.is_some_and(|it| pause.view.stack(it).is_empty())
    {
        return Err(format!("Work-item {} has already finished.", Ids(id)));
    }

    pause.state.focus = id;
    let Some(member) = member.filter(|_| pause.state.running.contains(&id)) else {
        return Ok(Some(Resume::Switch));
    };
    (pause.member, pause.frame, pause.listed) = (member, 0, None);
    pause.say(format_args!("Switched to work-item: {}", Ids(id)));
    pause.show_line();
    Ok(None)
}
