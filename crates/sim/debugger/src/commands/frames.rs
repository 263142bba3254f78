//! The commands that say where a work-item is, and that choose among its frames.

use clscope_engine::observe::StackFrame;

use super::{Pause, number};
use crate::Result;
use crate::expression::Scope;
use crate::session::Ids;

impl Pause<'_, '_> {
    /// A frame as `f(x=1, y=2) at line 3`.
    pub(super) fn describe(&self, StackFrame { function, location }: StackFrame) -> String {
        let module = self.module();
        let arguments = self.variables(Scope { module, location }, true);
        let arguments: Vec<_> = arguments.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut text = format!(
            "{}({}) at line {}",
            module.functions[function].name,
            arguments.join(", "),
            location.line
        );
        if location.file.index() != 0 {
            text += &format!(" of {}", module.files[location.file].name);
        }
        text
    }

    pub(super) fn backtrace(&self) -> Result<()> {
        for (depth, frame) in self.stack().into_iter().enumerate() {
            self.say(format_args!("#{depth} {}", self.describe(frame)));
        }
        Ok(())
    }

    pub(super) fn select_frame(&mut self, text: &str) -> Result<()> {
        let frame = if text.is_empty() { self.frame } else { number(text, "frame number")? };
        let outermost = self.stack().len() - 1;
        if frame > outermost {
            return Err(format!("There is no frame {frame}; the outermost is {outermost}."));
        }
        self.enter_frame(frame);
        Ok(())
    }

    pub(super) fn move_frame(&mut self, text: &str, outwards: bool) -> Result<()> {
        let count: usize = if text.is_empty() { 1 } else { number(text, "number of frames")? };
        let (frame, end) = match outwards {
            true => (self.frame.saturating_add(count).min(self.stack().len() - 1), "outermost"),
            false => (self.frame.saturating_sub(count), "innermost"),
        };
        if frame == self.frame && count != 0 {
            return Err(format!("This is the {end} frame."));
        }
        self.enter_frame(frame);
        Ok(())
    }

    fn enter_frame(&mut self, frame: usize) {
        (self.frame, self.listed) = (frame, None);
        self.say(format_args!("#{frame} {}", self.describe(self.selected())));
        self.show_line();
    }

    pub(super) fn info(&self, topic: &str) -> Result<()> {
        match topic {
            "" => self.describe_launch(),
            "b" | "break" | "breakpoints" | "watch" | "watchpoints" => self.list_points(),
            "locals" => self.print_variables(false),
            "args" => self.print_variables(true),
            _ => return Err(format!("Invalid info command: {topic}. There are break, locals and args.")),
        }
        Ok(())
    }

    fn describe_launch(&self) {
        let (run, item) = (self.session.run, self.view.work_item(self.member));
        let range = run.launch.range;
        self.say(format_args!("Running kernel '{}'", run.kernel().name));
        self.say(format_args!("-> Global work size:   {}", Ids(range.global)));
        self.say(format_args!("-> Global work offset: {}", Ids(range.offset)));
        self.say(format_args!("-> Local work size:    {}", Ids(range.local)));
        self.say(format_args!("\nCurrent work-item: {}", Ids(item.global)));
        self.say(format_args!("Local id {} in work-group {}", Ids(item.local), Ids(item.group)));
        self.say(format_args!("In function {}", self.describe(self.selected())));
        self.show_line();
    }
}
