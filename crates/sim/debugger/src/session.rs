//! Follows one launch, and decides at each event whether to stop, and in which work-item.
//!
//! An event is for all the work-items that run together. A breakpoint stops in each of them in turn before
//! the event is let go, whereas stepping follows one work-item and takes the others along.

use std::fmt;

use clscope_engine::observe::{Event, Member, Position, View};
use clscope_findings::{Finding, Outcome};
use clscope_ir::{Function, Handle, Op, Terminator};
use clscope_observers::Run;
use clscope_observers::steps::Step;
use rustc_hash::FxHashSet;

use crate::Desk;
use crate::breakpoints::Traps;
use crate::commands::{Pause, show_result};
use crate::expression::Item;
use crate::interrupt::Interrupts;
use crate::outline::Outline;
use crate::watchpoints::Watchpoint;

/// Three ids or sizes, shown as `(x,y,z)`.
pub struct Ids(pub [u64; 3]);

impl fmt::Display for Ids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x},{y},{z})")
    }
}

/// The one of `members` that has this global id.
pub fn find(view: &dyn View, members: &[Member], id: [u64; 3]) -> Option<Member> {
    members.iter().copied().find(|&member| view.work_item(member).global == id)
}

/// How far to run. All but `Continue` and `Anyone` concern the work-item in focus.
pub enum Motion {
    /// Until something else stops it.
    Continue,
    /// Until any work-item runs.
    Anyone,
    /// Until it runs, past all breakpoints and watchpoints.
    Reach,
    /// Until it is on another line, in one of the functions `within` if there are any.
    Step { from: (Handle<Function>, u32), within: Vec<Handle<Function>> },
    /// Until a call in this function has returned.
    Return { to: Handle<Function> },
    /// To the end, without the debugger.
    Leave,
}

/// A reason to stop.
pub struct Stop {
    pub member: Member,
    /// What to say first, if anything.
    pub reason: String,
    /// The work-item is shown at its kernel's header, before its first line.
    pub at_start: bool,
}

impl Stop {
    fn new(member: Member, reason: String) -> Self {
        Self { member, reason, at_start: false }
    }
}

pub struct Session<'a> {
    pub run: Run<'a>,
    pub desk: Desk,
    pub outline: Outline<'a>,
    pub interrupts: Interrupts,
    pub traps: Traps,
    pub watchpoints: Vec<Watchpoint>,
    /// The global id of the work-item that commands are about.
    pub focus: [u64; 3],
    /// The global ids of the work-items that have started and not finished.
    pub running: FxHashSet<[u64; 3]>,
    pub finished_groups: FxHashSet<[u64; 3]>,
    /// The function of the last stop, if there has been one.
    pub last_function: Option<Handle<Function>>,
    motion: Motion,
}

impl<'a> Session<'a> {
    pub fn new(run: Run<'a>, desk: Desk) -> Self {
        let outline = Outline::new(run.module());
        Self {
            run,
            traps: desk.breakpoints.traps(&outline),
            desk,
            outline,
            interrupts: Interrupts::catch(),
            watchpoints: Vec::new(),
            focus: run.launch.range.offset,
            running: FxHashSet::default(),
            finished_groups: FxHashSet::default(),
            last_function: None,
            motion: Motion::Anyone,
        }
    }

    /// Whether the user has left.
    pub fn is_over(&self) -> bool {
        matches!(self.motion, Motion::Leave)
    }

    pub fn notify(&mut self, event: &Event<'_>, view: &dyn View) {
        let ids = || view.active().iter().map(|&member| view.work_item(member).global);
        match *event {
            Event::Before(position) => self.before(position, view),
            Event::After(position) => self.after(position, view),
            Event::Access { kind, size, .. } if kind.writes() => {
                self.watchpoints.iter_mut().for_each(|watchpoint| watchpoint.note_write(size, view));
            }
            Event::Finding(finding) => self.finding(finding, view),
            Event::ItemsBegin => self.running.extend(ids()),
            Event::ItemsEnd => ids().for_each(|id| self.item_finished(id)),
            Event::GroupEnd(group) => {
                self.finished_groups.insert(group);
                self.end_watchpoints(
                    |watchpoint| watchpoint.ends_with_group(group),
                    "its work-group has finished",
                );
            }
            Event::Access { .. } | Event::GroupBegin(_) | Event::Barrier { .. } => {}
        }
    }

    /// Talks to the user, and returns the work-item that was in focus when they resumed.
    fn stop(&mut self, stop: Stop, view: &dyn View) -> Member {
        let (member, motion) = Pause::hold(self, view, stop);
        self.motion = motion;
        member
    }

    fn active_focus(&self, view: &dyn View) -> Option<Member> {
        self.running.contains(&self.focus).then(|| find(view, view.active(), self.focus)).flatten()
    }

    fn focus_or_first(&self, view: &dyn View) -> Member {
        self.active_focus(view).unwrap_or(view.active()[0])
    }

    fn before(&mut self, position: Position, view: &dyn View) {
        if self.interrupts.take() {
            self.stop(Stop::new(self.focus_or_first(view), "Interrupted".to_owned()), view);
            return;
        }
        // The work-items that the user has seen here, or that a condition has let pass.
        let mut done = FxHashSet::default();
        while let Some(stop) =
            self.breakpoint_hit(position, view, &mut done).or_else(|| self.arrival(position, view))
        {
            let (stopped, at_start) = (stop.member, stop.at_start);
            let resumed = self.stop(stop, view);
            if !at_start {
                done.extend([stopped, resumed]);
            }
        }
        let step = Step::at(self.outline.module, position);
        if step.op().is_none() && matches!(step.block.terminator, Terminator::Return(_)) {
            let ends = |watchpoint: &Watchpoint| watchpoint.ends_with_call(position.function, view);
            self.end_watchpoints(ends, "its function has returned");
        }
    }

    fn breakpoint_hit(
        &self,
        position: Position,
        view: &dyn View,
        done: &mut FxHashSet<Member>,
    ) -> Option<Stop> {
        let traps = self.traps.get(&position)?;
        let others = match self.motion {
            Motion::Continue => view.active(),
            Motion::Step { .. } | Motion::Return { .. } => &[],
            Motion::Anyone | Motion::Reach | Motion::Leave => return None,
        };
        let module = self.outline.module;
        let line = Step::at(module, position).location().line;
        let candidates = self.active_focus(view).into_iter().chain(others.iter().copied());
        candidates.filter(|&member| done.insert(member)).find_map(|member| {
            traps.iter().find_map(|trap| {
                let holds = trap.condition.as_ref().map_or(Ok(true), |condition| {
                    Item { module, view, member }.test(condition.as_ref().map_err(String::clone)?)
                });
                let trouble = match holds {
                    Ok(false) => return None,
                    Ok(true) => String::new(),
                    Err(error) => format!("\nIts condition has no value: {error}"),
                };
                let (number, who) = (trap.number, Ids(view.work_item(member).global));
                Some(Stop::new(
                    member,
                    format!("Breakpoint {number} hit at line {line} by work-item {who}{trouble}"),
                ))
            })
        })
    }

    /// The stop at which the present motion ends, if it ends before this step.
    fn arrival(&self, position: Position, view: &dyn View) -> Option<Stop> {
        let is_stop = || self.outline.is_stop(position);
        let at_start = position == self.outline.entry(self.run.kernel().function);
        match &self.motion {
            Motion::Anyone if is_stop() => {
                Some(Stop { member: self.focus_or_first(view), reason: String::new(), at_start })
            }
            Motion::Reach if is_stop() => {
                let reason = format!("Switched to work-item: {}", Ids(self.focus));
                Some(Stop { member: self.active_focus(view)?, reason, at_start })
            }
            Motion::Step { from, within } if is_stop() => {
                let here = (position.function, Step::at(self.outline.module, position).location().line);
                let has_moved = here != *from && (within.is_empty() || within.contains(&position.function));
                has_moved
                    .then(|| self.active_focus(view))
                    .flatten()
                    .map(|member| Stop::new(member, String::new()))
            }
            _ => None,
        }
    }

    fn after(&mut self, position: Position, view: &dyn View) {
        let step = Step::at(self.outline.module, position);
        if !self.watchpoints.is_empty() && step.is_code() {
            let changes =
                self.watchpoints.iter_mut().filter_map(|point| point.change(self.outline.module, view));
            for (member, change) in changes.collect::<Vec<_>>() {
                if !matches!(self.motion, Motion::Reach | Motion::Leave) {
                    self.stop(Stop::new(member, change), view);
                }
            }
        }
        if let (Motion::Return { to }, Some(Op::Call(..))) = (&self.motion, step.op())
            && *to == position.function
            && let Some(member) = self.active_focus(view)
        {
            let result = view.operand(member, 0).map(|value| show_result(&value));
            self.stop(Stop::new(member, result.unwrap_or_default()), view);
        }
    }

    fn finding(&mut self, finding: &Finding, view: &dyn View) {
        // The engine hands the same finding over again when the launch ends, with its count.
        if (self.run.report)(Finding { count: 0, ..finding.clone() }) != Outcome::Ignored {
            let member = view.active()[0];
            let (severity, kind, who) =
                (finding.severity(), finding.kind(), Ids(view.work_item(member).global));
            let reason = format!("Stopped in work-item {who} at {severity}[{kind}]: {}", finding.message());
            self.stop(Stop::new(member, reason), view);
        }
    }

    fn item_finished(&mut self, id: [u64; 3]) {
        self.running.remove(&id);
        if id == self.focus
            && matches!(self.motion, Motion::Step { .. } | Motion::Return { .. } | Motion::Reach)
        {
            self.desk.console.say(format_args!("Work-item {} has finished.", Ids(id)));
            self.motion = Motion::Anyone;
        }
    }

    fn end_watchpoints(&mut self, ends: impl Fn(&Watchpoint) -> bool, why: &str) {
        for watchpoint in self.watchpoints.extract_if(.., |watchpoint| ends(watchpoint)) {
            self.desk.console.say(format_args!("Watchpoint {} deleted, because {why}.", watchpoint.number));
        }
    }
}
