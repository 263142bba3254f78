//! The kernel debugger: a tool that pauses a launch by not returning from one of its events.
//!
//! A [`Session`] follows one launch and decides where to stop. At a stop, [`commands`] reads lines from the
//! [`Console`] until one of them resumes. Nothing here knows the host API, and nothing changes a kernel's data.

mod breakpoints;
mod commands;
mod console;
mod expression;
mod interrupt;
mod outline;
mod session;
mod watchpoints;

use clscope_engine::observe::{Event, Observer, View};
use clscope_findings::Settings;
use clscope_observers::{Host, Run, Tool, Watcher};
use parking_lot::Mutex;

use crate::breakpoints::Breakpoints;
use crate::console::Console;
use crate::session::Session;

/// Why a command or an expression was refused, in words for the user.
type Result<T> = std::result::Result<T, String>;

/// The debugger of a process.
pub struct Debugger {
    /// A session borrows it, and does not give it back once the user has left.
    desk: Mutex<Option<Desk>>,
}

/// What lasts from one launch to the next.
struct Desk {
    console: Console,
    breakpoints: Breakpoints,
    /// Whether work-items run one after another, as in Oclgrind, instead of in lock-step.
    one_at_a_time: bool,
}

impl Debugger {
    /// A debugger that reads standard input.
    pub fn new(settings: &Settings, host: Host) -> Self {
        let prompt = if settings.as_oclgrind { "(oclgrind) " } else { "(clscope) " };
        let desk = Desk {
            console: Console::new(prompt, host.print),
            breakpoints: Breakpoints::default(),
            // The model behind the line counts is one of work-items that run together.
            one_at_a_time: settings.as_oclgrind && !settings.line_counts,
        };
        Self { desk: Mutex::new(Some(desk)) }
    }
}

impl Tool for Debugger {
    fn watch<'a>(&'a self, run: Run<'a>) -> Option<Box<dyn Watcher + 'a>> {
        let desk = self.desk.lock().take()?;
        let one_at_a_time = desk.one_at_a_time;
        Some(Box::new(Attachment {
            debugger: self,
            one_at_a_time,
            session: Mutex::new(Some(Session::new(run, desk))),
        }))
    }
}

struct Attachment<'a> {
    debugger: &'a Debugger,
    one_at_a_time: bool,
    /// Gone once the user has left.
    session: Mutex<Option<Session<'a>>>,
}

impl Observer for Attachment<'_> {
    fn notify(&self, event: &Event<'_>, view: &mut dyn View) {
        self.session.lock().take_if(|session| {
            session.notify(event, view);
            session.is_over()
        });
    }

    fn one_at_a_time(&self) -> bool {
        self.one_at_a_time
    }
}

impl Watcher for Attachment<'_> {
    fn needs_one_thread(&self) -> bool {
        true
    }

    fn end(self: Box<Self>) {
        *self.debugger.desk.lock() = self.session.into_inner().map(|session| session.desk);
    }
}
