//! A launch that stands still, and the work-item and frame that the user has selected in it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use clscope_engine::observe::{Member, StackFrame, View};
use clscope_ir::{Handle, Module, SourceFile};
use clscope_observers::short_name;

use crate::Result;
use crate::expression::{Evaluator, Expression, Radix, Scope, Snapshot};
use crate::state::LaunchState;
use crate::stop::{Reason, Stop};
use crate::work_items::Ids;

/// What the commands work on.
pub struct Pause<'p, 'a> {
    pub state: &'p mut LaunchState<'a>,
    pub view: &'p dyn View,
    /// The selected work-item.
    pub member: Member,
    /// The selected frame, from 0 for the innermost.
    pub frame: usize,
    /// The lines that were listed last.
    pub listed: Option<LineRange>,
    /// Whether the active work-items are shown at the kernel's header.
    at_start: bool,
}

/// Some lines of a file.
#[derive(Clone)]
pub struct LineRange {
    pub file: Handle<SourceFile>,
    pub lines: Range<u32>,
}

/// The two sorts of a function's variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variables {
    Parameters,
    Locals,
}

/// A variable with its value, or with the reason why that cannot be read.
pub struct NamedValue<'m> {
    pub name: &'m str,
    pub value: Result<Snapshot>,
}

/// A call on the stack, shown as `f(x=1, y=2) at line 3`.
pub struct Call<'m> {
    pub function: &'m str,
    pub arguments: Vec<NamedValue<'m>>,
    pub line: u32,
    /// The file, unless it is the program's main one.
    pub file: Option<&'m str>,
}

impl fmt::Display for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let argument =
            |it: &NamedValue| format!("{}={}", it.name, Snapshot::text_or_error(&it.value, Radix::Decimal));
        let arguments: Vec<_> = self.arguments.iter().map(argument).collect();
        write!(f, "{}({}) at line {}", self.function, arguments.join(", "), self.line)?;
        self.file.iter().try_for_each(|file| write!(f, " of {file}"))
    }
}

impl<'p, 'a: 'p> Pause<'p, 'a> {
    /// Selects the work-item of `stop`, and tells the user where and why it has stopped.
    pub fn begin(state: &'p mut LaunchState<'a>, view: &'p dyn View, stop: &Stop<'_>) -> Self {
        let id = view.work_item(stop.member).global;
        let has_switched = std::mem::replace(&mut state.focus, id) != id;
        let pause =
            Self { state, view, member: stop.member, frame: 0, listed: None, at_start: stop.at_start };
        let (run, function) = (pause.state.run, pause.selected().function);
        let earlier = pause.state.last_function.replace(function);
        if earlier.is_none() && pause.state.debugger.console.is_terminal() {
            let kernel = clscope_names::display_name(&run.kernel().name);
            pause
                .say(format_args!("Kernel '{kernel}', launch {}. Type `help` for the commands.", run.number));
        }
        let switched = || Reason::Switched.text(Ids(id)).filter(|_| has_switched);
        if let Some(text) = stop.reason.text(Ids(id)).or_else(switched) {
            pause.say(text);
        }
        // A line number means little until the file is named, if that is one in which the program's text was found.
        let is_relocated = pause.selected().location.file.index() >= run.module().files.len();
        if earlier.map_or(is_relocated, |earlier| earlier != function) {
            pause.say(format_args!("In function {}", pause.call(pause.selected())));
        }
        pause.show_line();
        pause
    }

    /// Prints a line.
    pub fn say(&self, line: impl fmt::Display) {
        self.state.debugger.console.say(line);
    }

    /// Prints the source line of the selected frame.
    pub fn show_line(&self) {
        let at = self.selected().location;
        let file = &self.module().files[at.file];
        match (SourceFile { name: String::new(), text: self.text_of(at.file) }).line(at.line) {
            Some(text) => self.say(format_args!("{}\t{text}", at.line)),
            None => self.say(format_args!("Source line not available ({}:{}).", file.name, at.line)),
        }
    }

    pub fn module(&self) -> &'a Module {
        self.state.stop_points.module
    }

    /// Evaluates expressions in the selected work-item.
    pub fn evaluator(&self) -> Evaluator<'p> {
        Evaluator { module: self.module(), view: self.view, member: self.member }
    }

    /// The call stack of the selected work-item, innermost first. It is never empty.
    pub fn stack(&self) -> Vec<StackFrame> {
        let stack = self.stack_of(self.member);
        // A finding can come after its work-item has finished, as for a copy that was never waited for.
        if stack.is_empty() || self.is_at_start() {
            let function = self.state.run.kernel().function;
            return vec![StackFrame { function, location: self.module().functions[function].location }];
        }
        stack
    }

    /// The call stack of any work-item, with its locations in the user's files.
    pub fn stack_of(&self, member: Member) -> Vec<StackFrame> {
        let sources = self.state.run.sources;
        let relocate = |frame: StackFrame| StackFrame { location: sources.location(frame.location), ..frame };
        self.view.stack(member).into_iter().map(relocate).collect()
    }

    /// The text of a file. For a name that only `#line` gives, these are the lines that were compiled under it.
    pub fn text_of(&self, file: Handle<SourceFile>) -> Option<Arc<str>> {
        self.module().files[file].text.clone().or_else(|| self.state.run.sources.map.text_of(file.index()))
    }

    pub fn is_at_start(&self) -> bool {
        self.at_start && self.view.active().contains(&self.member)
    }

    pub fn selected(&self) -> StackFrame {
        self.stack()[self.frame]
    }

    /// What names mean in the selected frame.
    pub fn scope(&self) -> Scope<'a> {
        Scope { module: self.module(), location: self.selected().location }
    }

    /// The variables that are in scope in `frame`, in the order of their declarations.
    pub fn variables(&self, frame: StackFrame, which: Variables) -> Vec<NamedValue<'a>> {
        let module = self.module();
        let mut handles = Scope { module, location: frame.location }.of_function();
        handles.retain(|&handle| {
            module.variables[handle].parameter.is_some() == (which == Variables::Parameters)
        });
        handles.sort_by_key(|&handle| {
            (module.variables[handle].parameter, module.variables[handle].declared.line)
        });
        let read = |handle| NamedValue {
            name: &module.variables[handle].name,
            value: Snapshot::of(&Expression::Variable(handle), self.evaluator()),
        };
        handles.into_iter().map(read).collect()
    }

    pub fn call(&self, frame: StackFrame) -> Call<'a> {
        let (module, at) = (self.module(), frame.location);
        Call {
            function: &module.functions[frame.function].name,
            arguments: self.variables(frame, Variables::Parameters),
            line: at.line,
            file: (at.file.index() != 0).then(|| short_name(&module.files[at.file])),
        }
    }
}
