//! The commands that have not ended, and what each waits for. No thread or lock appears here.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;

use clscope_opencl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
use smallvec::SmallVec;

use super::command::{Command, status};
use super::policy::Policy;
use super::work::{Addresses, Needs, Work};
use crate::host_memory::HostMemory;
use crate::intervals::Intervals;
use crate::order::{Clock, MemoryUse, Order, Role, Watch};
use crate::origin::Origin;
use crate::region::overlap;
use crate::report::Report;
use crate::withheld;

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
    Marker,
    /// Wait until the program sets it: it is a user event.
    UserEvent,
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

/// The position of a command among those that are ready to run. It is valid until the graph changes.
pub struct Ready(usize);

/// A command that has just been marked as running.
pub struct Started {
    /// Its id.
    pub id: u64,
    /// The call that made it.
    pub origin: Arc<Origin>,
    /// What it does.
    pub work: Arc<dyn Work>,
    /// What is ordered before it.
    pub clock: Clock,
}

struct Node {
    command: Arc<Command>,
    origin: Arc<Origin>,
    task: Task,
    blockers: usize,
    must_fail: bool,
    dependents: SmallVec<[(u64, Edge); 1]>,
    callbacks: Vec<(i32, Callback)>,
    /// The host clock when it was enqueued, joined with the clocks of the commands it waited for.
    clock: Clock,
    /// What it has in [`Graph::writers`].
    indexed_writes: Option<Box<Addresses>>,
}

/// The dependency graph, with the callbacks and the finished work that the scheduler is to deal with.
#[derive(Default)]
pub struct Graph {
    last_id: u64,
    nodes: BTreeMap<u64, Node>,
    ready: VecDeque<u64>,
    /// For each command that is still to run, the host clock when it was enqueued.
    enqueued_at: BTreeMap<u64, Clock>,
    /// How many of the nodes are user events.
    user_events: usize,
    /// What the unfinished commands up to `writers_up_to` may write. It is filled in only when it is needed.
    writers: Intervals<()>,
    writers_up_to: u64,
    order: Order,
    /// Callbacks to run, oldest first.
    pub due: VecDeque<DueCallback>,
    /// The work of ended commands. Dropping it can call the program, so it waits until the lock is free.
    pub finished_work: Vec<Arc<dyn Work>>,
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

    /// The id of the oldest command that is still to run, or else of the next one.
    pub fn first_unfinished(&self) -> u64 {
        self.enqueued_at.keys().next().map_or(self.last_id + 1, |&id| id)
    }

    /// Stops watching the destinations of reads, which may be gone once `main` has returned.
    pub fn forget_destinations(&mut self) {
        self.order.destinations.retain_origins(|_| false);
    }

    /// Takes the findings that are to be reported once the lock is free.
    pub fn take_reports(&mut self) -> Vec<Report> {
        mem::take(&mut self.order.reports)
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
        match &task {
            Task::Run(work) => {
                self.watch_memory(id, &origin, work.as_ref());
                self.enqueued_at.insert(id, self.order.host_clock());
            }
            Task::UserEvent => self.user_events += 1,
            Task::Marker => {}
        }
        let command = Arc::new(Command::new(id, origin.queue.is_some()));
        let mut node = Node {
            command: command.clone(),
            origin,
            task,
            blockers: 0,
            must_fail: false,
            dependents: SmallVec::new(),
            callbacks: Vec::new(),
            indexed_writes: None,
            clock: self.order.host_clock(),
        };
        for (other, edge) in waits {
            if let Some(blocker) = self.nodes.get_mut(&other.id) {
                blocker.dependents.push((id, edge));
                node.blockers += 1;
            } else {
                node.follow(other, edge, &self.order);
            }
        }
        let is_free = node.blockers == 0;
        self.nodes.insert(id, node);
        if is_free && let Some(outcome) = self.submit(id) {
            self.end(id, outcome);
        }
        command
    }

    /// The command that `policy` runs next, of those that `may_run`.
    pub fn next(&self, policy: &dyn Policy, may_run: impl Fn(u64, &dyn Work) -> bool) -> Option<Ready> {
        let is_allowed =
            |&(_, id): &(usize, u64)| self.nodes[&id].work().is_some_and(|work| may_run(id, work.as_ref()));
        policy.choose(&mut self.ready.iter().copied().enumerate().filter(is_allowed)).map(Ready)
    }

    /// The commands that have not ended and whose work is wanted.
    pub fn unfinished(&self, is_wanted: impl Fn(&dyn Work) -> bool) -> Vec<Arc<Command>> {
        let wanted =
            self.nodes.values().filter(|node| node.work().is_some_and(|work| is_wanted(work.as_ref())));
        wanted.map(|node| node.command.clone()).collect()
    }

    /// What a ready command does.
    pub fn work(&self, Ready(position): &Ready) -> &dyn Work {
        self.nodes[&self.ready[*position]].work().expect("only work is ever ready").as_ref()
    }

    /// Marks a command as running, and returns what is needed to run it.
    pub fn start(&mut self, Ready(position): Ready) -> Started {
        let id = self.ready.remove(position).expect("the command is ready");
        self.advance(id, status::RUNNING);
        self.order.starting(id);
        let node = &self.nodes[&id];
        let work = node.work().expect("only work is ever ready").clone();
        let started = Started { id, origin: node.origin.clone(), work, clock: node.clock.clone() };
        if started.work.needs() == Needs::Code {
            self.observe(&started.clock);
        }
        started
    }

    /// Checks what a command has just touched for races, remembers it, and lets go of the command's work.
    pub fn record_run(&mut self, id: u64, uses: Vec<MemoryUse>) {
        let (Some(work), Some(node)) = (self.take_work(id), self.nodes.get_mut(&id)) else { return };
        withheld::seal(self.order.ran(id, &node.origin, &mut node.clock, uses));
        let after = node.clock.clone();
        work.views().iter().for_each(|view| self.order.add_user(&view.users, &after));
        if work.needs() == Needs::Code {
            self.observe(&after);
        }
        self.finished_work.push(work);
    }

    /// Takes the work out of a command that has run or never will.
    fn take_work(&mut self, id: u64) -> Option<Arc<dyn Work>> {
        self.enqueued_at.remove(&id)?;
        let node = self.nodes.get_mut(&id)?;
        for addresses in node.indexed_writes.take().iter().flat_map(|all| all.iter()) {
            self.writers.remove(addresses, id);
        }
        if let Task::Run(work) = mem::replace(&mut node.task, Task::Marker) { Some(work) } else { None }
    }

    /// Ends a command with `outcome`, and also the markers and failed commands that waited only for it.
    pub fn end(&mut self, id: u64, outcome: i32) {
        let mut ending = SmallVec::<[_; 2]>::from_slice(&[(id, outcome)]);
        while let Some((id, outcome)) = ending.pop() {
            if let Some(work) = self.take_work(id) {
                work.cancel();
                self.order.forget(id);
                self.finished_work.push(work);
            }
            let Some(node) = self.nodes.get(&id) else { continue };
            node.command.after.get_or_init(|| node.clock.clone());
            self.advance(id, outcome);
            let node = self.nodes.remove(&id).expect("found above");
            for (dependent, edge) in node.dependents {
                let waiting = self.nodes.get_mut(&dependent).expect("a command outlives its blockers");
                waiting.follow(&node.command, edge, &self.order);
                waiting.blockers -= 1;
                if waiting.blockers == 0 {
                    ending.extend(self.submit(dependent).map(|outcome| (dependent, outcome)));
                }
            }
        }
    }

    /// Keeps the commands whose origin is not `kept` away from the program: their callbacks are dropped, and
    /// those that would use its memory fail.
    pub fn fail_other_threads_commands(&mut self, kept: impl Fn(&Origin) -> bool) {
        self.order.sources.retain_origins(&kept);
        self.order.destinations.retain_origins(&kept);
        for node in self.nodes.values_mut().filter(|node| !kept(&node.origin)) {
            // Dropping a callback can release an object, and so call the program.
            mem::forget(mem::take(&mut node.callbacks));
            node.must_fail |= node.work().is_some_and(|work| work.needs() != Needs::Nothing);
        }
        let (must_fail, ready): (VecDeque<_>, _) = self.ready.iter().partition(|id| self.nodes[id].must_fail);
        self.ready = ready;
        must_fail.into_iter().for_each(|id| self.end(id, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    }

    /// Cancels every command that has not run, because the process is about to be ended.
    pub fn cancel_all(&self) {
        self.nodes.values().filter_map(Node::work).for_each(|work| work.cancel());
    }

    /// Ends a user event. Returns false if it had ended before.
    pub fn set_user_event(&mut self, id: u64, outcome: i32) -> bool {
        let Some(node) = self.nodes.get_mut(&id) else { return false };
        node.clock = self.order.host_clock();
        self.user_events -= 1;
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
        withheld::deliver(clock);
        self.order.observed(clock, self.enqueued_at.values().next());
    }

    /// The moment after every command that has run.
    pub fn everything(&self) -> Clock {
        self.order.everything()
    }

    /// The user events, not yet set, that `command` is or waits for.
    pub fn user_events_behind(&self, command: &Command) -> Vec<Arc<Origin>> {
        if self.user_events == 0 || command.has_ended() {
            return Vec::new();
        }
        // A command waits only for older ones, so one pass from newest to oldest finds every ancestor.
        let mut ancestors = rustc_hash::FxHashSet::from_iter([command.id]);
        let mut events = Vec::new();
        for (&id, node) in self.nodes.range(..=command.id).rev() {
            if id == command.id || node.dependents.iter().any(|(dependent, _)| ancestors.contains(dependent))
            {
                ancestors.insert(id);
                if matches!(node.task, Task::UserEvent) {
                    events.push(node.origin.clone());
                }
            }
        }
        events
    }

    /// Stops watching the memory that `work` may write, and watches its own while no other command may write that.
    fn watch_memory(&mut self, id: u64, origin: &Arc<Origin>, work: &dyn Work) {
        if self.order.is_watching() {
            work.may_write().into_iter().for_each(|addresses| self.order.write_enqueued(addresses));
        }
        if let Some(source) = work.lent_source() {
            let hull = source.rect().hull();
            let writes_own_source = work.may_write().iter().any(|addresses| overlap(addresses, &hull));
            if !writes_own_source && !self.has_writer(id, source) {
                let mut watch = Watch::new(origin.clone(), source, Role::Source);
                watch.arm();
                self.order.sources.add(id, watch);
                if !self.nodes.is_empty() {
                    work.back_up_source();
                }
            }
        }
        if let Some(destination) = work.lent_destination() {
            let mut watch = Watch::new(origin.clone(), destination, Role::Destination);
            if !self.has_writer(id, destination) {
                watch.arm();
            }
            self.order.destinations.add(id, watch);
        }
    }

    /// Whether an unfinished command before the one with this id may write `memory`.
    fn has_writer(&mut self, id: u64, memory: HostMemory) -> bool {
        for (&other, node) in self.nodes.range_mut(self.writers_up_to + 1..) {
            node.indexed_writes = node.work().map(|work| Box::new(work.may_write()));
            let writes = node.indexed_writes.iter().flat_map(|all| all.iter());
            writes.for_each(|addresses| self.writers.insert(addresses, other, ()));
        }
        self.writers_up_to = id - 1;
        self.writers.meeting(memory.rect().hull()).next().is_some()
    }

    /// Advances a command whose dependencies have all ended. Returns its outcome if it has nothing to run.
    fn submit(&mut self, id: u64) -> Option<i32> {
        if self.nodes[&id].must_fail {
            return Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
        self.advance(id, status::SUBMITTED);
        match self.nodes[&id].task {
            Task::Marker => {
                self.advance(id, status::RUNNING);
                return Some(status::COMPLETE);
            }
            Task::UserEvent => {}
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
            Task::Marker | Task::UserEvent => None,
        }
    }

    fn follow(&mut self, ended: &Command, edge: Edge, order: &Order) {
        if let Some(after) = ended.after.get() {
            let mut after = after.clone();
            order.prune(&mut after);
            self.clock.join(&after);
        }
        self.must_fail |= edge == Edge::WaitList && ended.status() < status::COMPLETE;
    }
}
