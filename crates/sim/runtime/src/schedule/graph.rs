//! The commands that have not ended, and what each waits for. No thread or lock appears here.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;

use clscope_opencl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
use smallvec::SmallVec;

use super::{Command, status};
use crate::commands::{Origin, Work};
use crate::order::{Clock, Order, Touch};
use crate::report::Report;

/// With more unfinished commands than this, a write's source is not worth comparing with them all.
const MAX_COMMANDS_TO_SEARCH: usize = 2048;

/// A function of the program, to be called with the status that a command has reached.
pub type Callback = Box<dyn FnOnce(i32) + Send>;

/// A callback whose time has come.
pub struct DueCallback {
    /// What the program can tell from being called.
    pub known: Clock,
    /// The call.
    pub run: Box<dyn FnOnce() + Send>,
}

/// What a command is to do once nothing holds it back.
pub enum Task {
    /// Nothing: it is a marker or a barrier.
    Mark,
    /// Wait until the program sets it: it is a user event.
    Await,
    /// Run on the device.
    Run(Arc<dyn Work>),
}

/// Why one command waits for another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    /// Its queue says so. The other's failure does not spread.
    Queue,
    /// Its wait list says so, and it fails if the other does.
    WaitList,
}

struct Node {
    command: Arc<Command>,
    origin: Arc<Origin>,
    task: Task,
    blockers: usize,
    doomed: bool,
    dependents: SmallVec<[(u64, Edge); 1]>,
    callbacks: Vec<(i32, Callback)>,
    /// The host clock when it was enqueued.
    enqueued_at: Clock,
    /// That, joined with the clocks of the commands it waited for.
    clock: Clock,
}

/// The dependency graph, with what its changes have left for the scheduler to do.
#[derive(Default)]
pub struct Graph {
    last_id: u64,
    nodes: BTreeMap<u64, Node>,
    ready: VecDeque<u64>,
    order: Order,
    /// Callbacks to run, oldest first.
    pub due: VecDeque<DueCallback>,
    /// Findings to report once the lock is free.
    pub reports: Vec<Report>,
    /// The work of ended commands. Dropping it can call the program, so it waits until the lock is free.
    pub spent: Vec<Arc<dyn Work>>,
}

impl Graph {
    /// The number of commands and user events that have not ended.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The id of the latest command.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// Adds a command.
    pub fn add<'a>(
        &mut self,
        origin: Arc<Origin>,
        task: Task,
        waits: impl Iterator<Item = (&'a Command, Edge)>,
    ) -> Arc<Command> {
        self.last_id += 1;
        let id = self.last_id;
        if let Task::Run(work) = &task {
            self.watch_sources(id, &origin, work.as_ref());
        }
        let command = Arc::new(Command::new(id));
        let mut node = Node {
            command: command.clone(),
            origin,
            task,
            blockers: 0,
            doomed: false,
            dependents: SmallVec::new(),
            callbacks: Vec::new(),
            enqueued_at: self.order.host_clock(),
            clock: self.order.host_clock(),
        };
        for (other, edge) in waits {
            if let Some(blocker) = self.nodes.get_mut(&other.id) {
                blocker.dependents.push((id, edge));
                node.blockers += 1;
            } else {
                node.follow(other, edge);
            }
        }
        let is_free = node.blockers == 0;
        self.nodes.insert(id, node);
        if is_free && let Some(outcome) = self.submit(id) {
            self.end(id, outcome);
        }
        command
    }

    /// The command that is to run next, and its work.
    pub fn next(&self) -> Option<(u64, &dyn Work)> {
        let id = *self.ready.front()?;
        Some((id, self.nodes[&id].work()?.as_ref()))
    }

    /// Marks the next command as running, and returns what is needed to run it.
    pub fn start_next(&mut self) -> Option<(u64, Arc<Origin>, Arc<dyn Work>)> {
        let id = self.ready.pop_front()?;
        self.advance(id, status::RUNNING);
        let node = &self.nodes[&id];
        let started = (id, node.origin.clone(), node.work()?.clone());
        if started.2.announces_itself() {
            self.observe(&node.clock.clone());
        }
        Some(started)
    }

    /// Checks and remembers what a running command touched, and lets go of its work.
    pub fn account(&mut self, id: u64, touches: Vec<Touch>) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        self.order.prune(&mut node.clock);
        if let Task::Run(work) = mem::replace(&mut node.task, Task::Mark) {
            self.reports.extend(self.order.ended(id, &node.origin, &mut node.clock, touches));
            if work.announces_itself() {
                let after = node.clock.clone();
                self.observe(&after);
            }
            self.spent.push(work);
        }
    }

    /// Ends a command with `outcome`, and with it all that only waited for it.
    pub fn end(&mut self, id: u64, outcome: i32) {
        let mut ending = SmallVec::<[_; 2]>::from_slice(&[(id, outcome)]);
        while let Some((id, outcome)) = ending.pop() {
            self.account(id, Vec::new());
            let Some(node) = self.nodes.get(&id) else { continue };
            node.command.after.get_or_init(|| node.clock.clone());
            self.advance(id, outcome);
            let node = self.nodes.remove(&id).expect("found above");
            for (dependent, edge) in node.dependents {
                let waiting = self.nodes.get_mut(&dependent).expect("a command outlives its blockers");
                waiting.follow(&node.command, edge);
                waiting.blockers -= 1;
                if waiting.blockers == 0 {
                    ending.extend(self.submit(dependent).map(|outcome| (dependent, outcome)));
                }
            }
        }
    }

    /// Keeps the commands whose origin is not `kept` away from the program: their callbacks are dropped, and
    /// those that would use its memory fail.
    pub fn disown(&mut self, kept: impl Fn(&Origin) -> bool) {
        self.order.retain_watches(&kept);
        for node in self.nodes.values_mut().filter(|node| !kept(&node.origin)) {
            // Dropping a callback can release an object, and so call the program.
            mem::forget(mem::take(&mut node.callbacks));
            node.doomed |= node.work().is_some_and(|work| work.uses_program_memory());
        }
        let (doomed, ready): (VecDeque<_>, _) = self.ready.iter().partition(|id| self.nodes[id].doomed);
        self.ready = ready;
        doomed.into_iter().for_each(|id| self.end(id, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    }

    /// Ends a user event. Returns false if it had ended before.
    pub fn set_user_event(&mut self, id: u64, outcome: i32) -> bool {
        let Some(node) = self.nodes.get_mut(&id) else { return false };
        node.clock = self.order.host_clock();
        self.end(id, outcome);
        true
    }

    /// Has `callback` run once `command` has reached `trigger`.
    pub fn add_callback(&mut self, command: &Command, trigger: i32, callback: Callback) {
        match self.nodes.get_mut(&command.id) {
            Some(node) if command.status() > trigger => node.callbacks.push((trigger, callback)),
            _ => self.make_due(command, trigger, callback),
        }
    }

    /// Hears that the program has seen the present status of `command`.
    pub fn observe_status(&mut self, command: &Command) {
        self.observe(&self.known_from(command));
    }

    /// Hears that the program knows everything before `clock` to be done.
    pub fn observe(&mut self, clock: &Clock) {
        let oldest = self.nodes.values().find(|node| node.work().is_some());
        self.reports.extend(self.order.observed(clock, oldest.map(|node| &node.enqueued_at)));
    }

    /// The moment after every command that has run.
    pub fn everything(&self) -> Clock {
        self.order.everything()
    }

    /// The user events, not yet set, that `command` is or waits for.
    pub fn user_events_behind(&self, command: &Command) -> Vec<Arc<Origin>> {
        // A command waits only for older ones, so one pass from newest to oldest finds every ancestor.
        let mut ancestors = rustc_hash::FxHashSet::from_iter([command.id]);
        let mut events = Vec::new();
        for (&id, node) in self.nodes.range(..=command.id).rev() {
            if id == command.id || node.dependents.iter().any(|(dependent, _)| ancestors.contains(dependent))
            {
                ancestors.insert(id);
                if matches!(node.task, Task::Await) {
                    events.push(node.origin.clone());
                }
            }
        }
        events
    }

    fn watch_sources(&mut self, id: u64, origin: &Arc<Origin>, work: &dyn Work) {
        self.reports.extend(self.order.enqueued(work));
        if let Some(source) = work.lent_source()
            && self.nodes.len() <= MAX_COMMANDS_TO_SEARCH
        {
            let hull = source.rect().hull();
            let mut unfinished = self.nodes.values().filter_map(Node::work);
            if !work.may_write(&hull) && !unfinished.any(|other| other.may_write(&hull)) {
                self.order.watch(id, origin.clone(), source);
            }
        }
    }

    /// Moves on a command that no longer waits. Returns its outcome if it has nothing to run.
    fn submit(&mut self, id: u64) -> Option<i32> {
        if self.nodes[&id].doomed {
            return Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
        self.advance(id, status::SUBMITTED);
        match self.nodes[&id].task {
            Task::Mark => {
                self.advance(id, status::RUNNING);
                return Some(status::COMPLETE);
            }
            Task::Await => {}
            Task::Run(_) => self.ready.push_back(id),
        }
        None
    }

    fn advance(&mut self, id: u64, status: i32) {
        let node = self.nodes.get_mut(&id).expect("only an unfinished command advances");
        node.command.set_status(status);
        if !node.callbacks.is_empty() {
            let command = node.command.clone();
            let reached: Vec<_> = node.callbacks.extract_if(.., |(trigger, _)| status <= *trigger).collect();
            for (trigger, callback) in reached {
                self.make_due(&command, trigger, callback);
            }
        }
    }

    fn make_due(&mut self, command: &Command, trigger: i32, callback: Callback) {
        let status = if command.status() < status::COMPLETE { command.status() } else { trigger };
        let known = self.known_from(command);
        self.due.push_back(DueCallback { known, run: Box::new(move || callback(status)) });
    }

    /// What the present status of `command` proves to be done.
    fn known_from(&self, command: &Command) -> Clock {
        match command.status() {
            status::QUEUED | status::SUBMITTED => None,
            status::RUNNING => self.nodes.get(&command.id).map(|node| node.clock.clone()),
            _ => command.after.get().cloned(),
        }
        .unwrap_or_default()
    }
}

impl Node {
    fn work(&self) -> Option<&Arc<dyn Work>> {
        match &self.task {
            Task::Run(work) => Some(work),
            Task::Mark | Task::Await => None,
        }
    }

    fn follow(&mut self, ended: &Command, edge: Edge) {
        if let Some(after) = ended.after.get() {
            self.clock.join(after);
        }
        self.doomed |= edge == Edge::WaitList && ended.status() < status::COMPLETE;
    }
}
