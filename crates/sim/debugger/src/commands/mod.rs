//! The prompt: a [`Pause`] reads commands and carries them out until one of them resumes the launch.

mod data;
mod frames;
mod memory;
mod motion;
mod points;
mod source;
mod table;

use clscope_engine::observe::{Member, StackFrame, View};
use clscope_ir::Module;

pub use self::data::show_result;
use self::source::Window;
use self::table::Action;
use crate::Result;
use crate::expression::{Item, Scope};
use crate::session::{Ids, Motion, Session, Stop};

/// A launch that stands still.
pub struct Pause<'p, 'a> {
    session: &'p mut Session<'a>,
    view: &'p dyn View,
    /// The work-item that commands are about.
    member: Member,
    /// The frame that commands are about, from 0 for the innermost.
    frame: usize,
    /// Work-items that are active are shown at the kernel's header.
    at_start: bool,
    /// The lines last listed.
    listed: Option<Window>,
}

impl<'p, 'a> Pause<'p, 'a> {
    /// Announces a stop and serves the user. Returns the work-item then in focus, and how to go on.
    pub fn hold(session: &'p mut Session<'a>, view: &'p dyn View, stop: Stop) -> (Member, Motion) {
        let mut pause =
            Self { session, view, member: stop.member, frame: 0, at_start: stop.at_start, listed: None };
        pause.announce(&stop.reason);
        let motion = loop {
            let Some(line) = pause.session.desk.console.command() else { break Motion::Leave };
            match pause.obey(&line) {
                Ok(Some(motion)) => break motion,
                Ok(None) => {}
                Err(message) => pause.say(message),
            }
        };
        (pause.member, motion)
    }

    fn announce(&mut self, reason: &str) {
        let id = self.view.work_item(self.member).global;
        let moved = std::mem::replace(&mut self.session.focus, id) != id;
        let function = self.selected().function;
        let earlier = self.session.last_function.replace(function);
        if earlier.is_none() && self.session.desk.console.is_typed() {
            let run = self.session.run;
            self.say(format_args!(
                "Kernel '{}', launch {}. Type `help` for the commands.",
                run.kernel().name,
                run.number
            ));
        }
        if !reason.is_empty() {
            self.say(reason);
        } else if moved {
            self.say(format_args!("Switched to work-item: {}", Ids(id)));
        }
        if earlier.is_some_and(|earlier| earlier != function) {
            self.say(format_args!("In function {}", self.describe(self.selected())));
        }
        self.show_line();
    }

    fn obey(&mut self, line: &str) -> Result<Option<Motion>> {
        let console = &mut self.session.desk.console;
        let line = if line.is_empty() { console.repeatable.clone() } else { line.to_owned() };
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        let (name, argument) =
            line.split_at(line.find(|c: char| c.is_whitespace() || c == '/').unwrap_or(line.len()));
        console.repeatable.clear();
        let command = table::find(name)?;
        if command.repeats && console.is_typed() {
            command.name.clone_into(&mut console.repeatable);
        }
        match (command.action, argument.trim()) {
            (Action::Stay(act), argument) => act(self, argument).map(|()| None),
            (Action::MayResume(act), argument) => act(self, argument),
            (Action::Resume(act), "") => act(self).map(Some),
            (Action::Resume(_), _) => Err(format!("`{}` takes no argument.", command.name)),
        }
    }

    fn say(&self, line: impl std::fmt::Display) {
        self.session.desk.console.say(line);
    }

    fn module(&self) -> &'a Module {
        self.session.outline.module
    }

    fn item(&self) -> Item<'p>
    where
        'a: 'p,
    {
        Item { module: self.module(), view: self.view, member: self.member }
    }

    /// The call stack of the work-item in focus, innermost first. Never empty.
    fn stack(&self) -> Vec<StackFrame> {
        let stack = self.view.stack(self.member);
        // A finding can come after its work-item has finished, as for a copy that was never waited for.
        if stack.is_empty() || self.is_at_start() {
            let function = self.session.run.kernel().function;
            return vec![StackFrame { function, location: self.module().functions[function].location }];
        }
        stack
    }

    fn is_at_start(&self) -> bool {
        self.at_start && self.view.active().contains(&self.member)
    }

    fn selected(&self) -> StackFrame {
        self.stack()[self.frame]
    }

    fn scope(&self) -> Scope<'a> {
        Scope { module: self.module(), location: self.selected().location }
    }
}

/// A whole number, or else a complaint that names `what` it should have been.
fn number<T: std::str::FromStr>(text: &str, what: &str) -> Result<T> {
    text.parse().map_err(|_| format!("Invalid {what}: `{text}`."))
}
