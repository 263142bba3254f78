//! The commands that say where a work-item is, and that choose among its frames.

use super::arguments::number;
use super::data::print_variables;
use super::points::list_points;
use crate::Result;
use crate::pause::{Pause, Variables};
use crate::work_items::Ids;

pub fn backtrace(pause: &Pause<'_, '_>) -> Result<()> {
    for (depth, frame) in pause.stack().into_iter().enumerate() {
        pause.say(format_args!("#{depth} {}", pause.call(frame)));
    }
    Ok(())
}

pub fn select_frame(pause: &mut Pause<'_, '_>, text: &str) -> Result<()> {
    let frame = if text.is_empty() { pause.frame } else { number(text, "frame number")? };
    let outermost = pause.stack().len() - 1;
    if frame > outermost {
        return Err(format!("There is no frame {frame}; the outermost is {outermost}."));
    }
    enter_frame(pause, frame);
    Ok(())
}

pub fn up(pause: &mut Pause<'_, '_>, text: &str) -> Result<()> {
    let outermost = pause.stack().len() - 1;
    move_frame(pause, text, "outermost", |frame, count| frame.saturating_add(count).min(outermost))
}

pub fn down(pause: &mut Pause<'_, '_>, text: &str) -> Result<()> {
    move_frame(pause, text, "innermost", usize::saturating_sub)
}

/// `advance` gives the frame that is so many from the selected one, or else the one at the `end`.
fn move_frame(
    pause: &mut Pause<'_, '_>,
    text: &str,
    end: &str,
    advance: impl Fn(usize, usize) -> usize,
) -> Result<()> {
    let count = if text.is_empty() { 1 } else { number(text, "number of frames")? };
    let frame = advance(pause.frame, count);
    if frame == pause.frame && count != 0 {
        return Err(format!("This is the {end} frame."));
    }
    enter_frame(pause, frame);
    Ok(())
}

fn enter_frame(pause: &mut Pause<'_, '_>, frame: usize) {
    (pause.frame, pause.listed) = (frame, None);
    pause.say(format_args!("#{frame} {}", pause.call(pause.selected())));
    pause.show_line();
}

pub fn info(pause: &Pause<'_, '_>, topic: &str) -> Result<()> {
    match topic {
        "" => describe_launch(pause),
        "b" | "break" | "breakpoints" | "watch" | "watchpoints" => list_points(pause),
        "locals" => print_variables(pause, Variables::Locals),
        "args" => print_variables(pause, Variables::Parameters),
        _ => return Err(format!("Invalid info command: {topic}. There are break, locals and args.")),
    }
    Ok(())
}

fn describe_launch(pause: &Pause<'_, '_>) {
    let (run, item) = (pause.state.run, pause.view.work_item(pause.member));
    let range = run.launch.range;
    pause.say(format_args!("Running kernel '{}'", clscope_names::display_name(&run.kernel().name)));
    pause.say(format_args!("-> Global work size:   {}", Ids(range.global)));
    pause.say(format_args!("-> Global work offset: {}", Ids(range.offset)));
    pause.say(format_args!("-> Local work size:    {}", Ids(range.local)));
    pause.say(format_args!("\nCurrent work-item: {}", Ids(item.global)));
    pause.say(format_args!("Local id {} in work-group {}", Ids(item.local), Ids(item.group)));
    pause.say(format_args!("In function {}", pause.call(pause.selected())));
    pause.show_line();
}
