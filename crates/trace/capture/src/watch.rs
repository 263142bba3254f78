//! Follows every launch of a supervised process to its end, so that a hang, a fault or a crash can name one.
//!
//! A launch has an event, which is looked at after the program's waits and, by the watchdog, a few times a second.
//! No callback is set, since those are slow on NVIDIA's driver. Even an event makes the smallest launches four times as
//! slow there, so while a GPU's launches are that small, several in a row share the event of the last.
//!
//! The driver is never called while the list is locked, because its callbacks lock the list too.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use clscope_opencl as cl;

use crate::event::Event;
use crate::ffi::lock;
use crate::ledger::LaunchId;
use crate::process_state::{LaunchKey, ProcessState, Suspect};

/// How many unfinished launches of an out-of-order queue are asked about in one round.
const BATCH: usize = 32;
/// How many launches may share an event. It is less than a batch, so every full batch has one.
const MOST_FOR_AN_EVENT: usize = 16;

/// How far a launch is known to have come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// It cannot have started, since its inputs are not saved yet.
    Held,
    Unknown,
    /// All that it waits for is done.
    Started,
}

/// Where a launch has been enqueued.
#[derive(Clone, Copy)]
pub struct Place {
    pub queue: usize,
    pub is_in_order: bool,
    pub is_on_cpu: bool,
}

/// A launch that has been enqueued and is not known to have ended.
pub struct PendingLaunch {
    pub launch: LaunchId,
    key: LaunchKey,
    /// Its position among all launches of the process.
    order: u64,
    place: Place,
    /// Without one, it has ended when a later launch of its queue has.
    event: OnceLock<Arc<Event>>,
    progress: AtomicU8,
    /// The folder of its inputs, if they are to go when it has ended well.
    standby: OnceLock<PathBuf>,
}

impl PendingLaunch {
    fn is(&self, progress: Progress) -> bool {
        self.progress.load(SeqCst) == progress as u8
    }

    pub fn remove_at_its_end(&self, folder: PathBuf) {
        let _ = self.standby.set(folder);
    }
}

#[derive(Default)]
struct PendingLaunches {
    /// No list is empty.
    by_queue: BTreeMap<usize, VecDeque<Arc<PendingLaunch>>>,
    /// These have ended, and their events are yet to be released.
    ended: Vec<Arc<PendingLaunch>>,
}

/// A launch that the driver has failed, unless that was one of so many `others` after it.
pub struct Failure {
    pub launch: LaunchId,
    pub status: i32,
    pub others: usize,
}

pub struct Watch {
    pub state: ProcessState,
    launches: Mutex<PendingLaunches>,
    enqueued: AtomicU64,
    ended: AtomicU64,
    has_seen_a_failure: AtomicBool,
    are_launches_tiny: AtomicBool,
}

impl Watch {
    pub fn new(state: ProcessState) -> Self {
        let (launches, enqueued, ended, has_seen_a_failure, are_launches_tiny) = Default::default();
        Self { state, launches, enqueued, ended, has_seen_a_failure, are_launches_tiny }
    }

    /// Says whether launches end at such a rate that their events would slow them down.
    pub fn set_launches_tiny(&self, are_tiny: bool) {
        self.are_launches_tiny.store(are_tiny, SeqCst);
    }

    /// Whether the next launch in `place` needs an event.
    pub fn needs_event(&self, place: Place) -> bool {
        if place.is_on_cpu || !place.is_in_order || !self.are_launches_tiny.load(SeqCst) {
            return true;
        }
        let launches = lock(&self.launches);
        let latest_first = launches.by_queue.get(&place.queue).into_iter().flatten().rev();
        latest_first.take_while(|it| it.event.get().is_none()).count() + 1 >= MOST_FOR_AN_EVENT
    }

    /// Gives an event to each queue's last launch that has none. `marker` enqueues one, unless the queue is gone.
    pub fn add_last_events(&self, marker: impl Fn(usize) -> Option<Result<Event, i32>>) -> Option<Failure> {
        let lasts: Vec<_> =
            lock(&self.launches).by_queue.values().filter_map(VecDeque::back).cloned().collect();
        let mut failure = None;
        for last in lasts.iter().filter(|last| last.event.get().is_none()) {
            match marker(last.place.queue) {
                Some(Ok(marker)) => _ = last.event.set(Arc::new(marker)),
                unmarked => {
                    let status = unmarked.and_then(Result::err);
                    failure = failure
                        .or(status.and_then(|status| self.first_failure(last.place.queue, last, status)));
                    self.finish(last);
                }
            }
        }
        failure
    }

    /// Takes back a failure that was not the device's, so that a later one is still reported.
    pub fn forget_failure(&self) {
        self.has_seen_a_failure.store(false, SeqCst);
    }

    /// The failure that the event of `witness` shows, unless the process has had one before.
    fn first_failure(&self, queue: usize, witness: &PendingLaunch, status: i32) -> Option<Failure> {
        let launches = lock(&self.launches);
        let earlier =
            launches.by_queue.get(&queue).into_iter().flatten().take_while(|it| it.order < witness.order);
        let earlier: Vec<_> = earlier.collect();
        let others = earlier.iter().rev().take_while(|it| it.event.get().is_none()).count();
        let launch = earlier.get(earlier.len() - others).map_or(&witness.launch, |it| &it.launch).clone();
        (!self.has_seen_a_failure.swap(true, SeqCst)).then_some(Failure { launch, status, others })
    }

    pub fn add(
        &self,
        launch: LaunchId,
        place: Place,
        event: Option<Arc<Event>>,
        progress: Progress,
    ) -> Arc<PendingLaunch> {
        let (key, order) =
            (LaunchKey::new(&launch.kernel, launch.number), self.enqueued.fetch_add(1, SeqCst));
        let (progress, event) =
            (AtomicU8::new(progress as u8), event.map(OnceLock::from).unwrap_or_default());
        let pending =
            Arc::new(PendingLaunch { launch, key, order, place, event, progress, standby: OnceLock::new() });
        let mut launches = lock(&self.launches);
        launches.by_queue.entry(place.queue).or_default().push_back(pending.clone());
        self.publish(&launches);
        pending
    }

    /// Notes that a held launch is let go. In an in-order queue, those before it have therefore ended.
    pub fn start(&self, pending: &PendingLaunch) {
        pending.progress.store(Progress::Started as u8, SeqCst);
        self.end(pending.place.queue, |it| pending.place.is_in_order && it.order < pending.order);
    }

    /// Notes that a launch has ended well.
    pub fn finish(&self, pending: &PendingLaunch) {
        self.end(pending.place.queue, |it| {
            it.order == pending.order || pending.place.is_in_order && it.order < pending.order
        });
    }

    /// Takes the launches that `has_ended` off the list of `queue`. In an in-order queue they are at its front.
    fn end(&self, queue: usize, has_ended: impl Fn(&PendingLaunch) -> bool) {
        let mut launches = lock(&self.launches);
        let mut ended = Vec::new();
        if let Some(list) = launches.by_queue.get_mut(&queue) {
            let (mut position, reach) = (0, if list[0].place.is_in_order { 1 } else { BATCH });
            while position < reach.min(list.len()) {
                if has_ended(&list[position]) { ended.extend(list.remove(position)) } else { position += 1 }
            }
            if list.is_empty() {
                launches.by_queue.remove(&queue);
            }
        }
        self.publish(&launches);
        self.ended.fetch_add(ended.len() as u64, SeqCst);
        let folders: Vec<_> = ended.iter().filter_map(|it| it.standby.get().cloned()).collect();
        launches.ended.append(&mut ended);
        drop(launches);
        if !self.has_seen_a_failure.load(SeqCst) {
            folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
        }
    }

    /// Asks the driver which launches have ended. Gives the process's first launch that failed, once.
    pub fn poll(&self) -> Option<Failure> {
        let mut failure = None;
        let queues: Vec<_> = lock(&self.launches).by_queue.keys().copied().collect();
        for queue in queues {
            loop {
                let batch = lock(&self.launches)
                    .by_queue
                    .get(&queue)
                    .map(|it| it.iter().take(BATCH).cloned().collect());
                let (batch, mut ended): (Vec<Arc<PendingLaunch>>, _) =
                    (batch.unwrap_or_default(), Vec::new());
                for pending in &batch {
                    let Some(status) = pending.event.get().map(|event| event.status()) else { continue };
                    if status < 0 {
                        failure = failure.or_else(|| self.first_failure(queue, pending, status));
                    }
                    if status == cl::CL_RUNNING {
                        pending.progress.store(Progress::Started as u8, SeqCst);
                    }
                    match status {
                        ..=cl::CL_COMPLETE => ended.push(pending.order),
                        _ if pending.place.is_in_order => break,
                        _ => {}
                    }
                }
                self.end(queue, |it| {
                    ended.contains(&it.order) || it.place.is_in_order && Some(&it.order) < ended.last()
                });
                if ended.is_empty() || batch.len() < BATCH {
                    break;
                }
            }
        }
        failure
    }

    /// Lets go of the events of launches that have ended. The watchdog leaves this to the program's threads, because
    /// NVIDIA's driver makes a release wait for a blocking transfer, which may be waiting for the launch that hangs.
    pub fn release_ended(&self) {
        let ended = std::mem::take(&mut lock(&self.launches).ended);
        drop(ended);
    }

    /// How many launches are known to have ended.
    pub fn ended(&self) -> u64 {
        self.ended.load(SeqCst)
    }

    pub fn is_idle(&self) -> bool {
        lock(&self.launches).by_queue.is_empty()
    }

    /// The launch that is most likely the one on the device, whether it is known to have started, and how many after
    /// it share its event.
    pub fn suspect(&self) -> Option<(LaunchId, Progress, usize)> {
        let launches = lock(&self.launches);
        let pending = launches.suspect()?;
        let list = &launches.by_queue[&pending.place.queue];
        let others = list.iter().position(|it| it.event.get().is_some()).unwrap_or(list.len() - 1);
        let is_started = pending.is(Progress::Started);
        Some((pending.launch.clone(), if is_started { Progress::Started } else { Progress::Unknown }, others))
    }

    fn publish(&self, launches: &PendingLaunches) {
        let possible = |list: &VecDeque<Arc<PendingLaunch>>| {
            let held = list.iter().take(BATCH).position(|it| it.is(Progress::Held));
            held.filter(|_| list[0].place.is_in_order).unwrap_or(list.len()) as u64
        };
        self.state.set_suspect(launches.suspect().map(|pending| Suspect {
            launch: pending.key,
            others: launches.by_queue.values().map(possible).sum::<u64>() - 1,
            is_on_cpu: pending.place.is_on_cpu,
        }));
    }
}

impl PendingLaunches {
    fn suspect(&self) -> Option<&Arc<PendingLaunch>> {
        let fronts = self
            .by_queue
            .values()
            .flat_map(|list| list.iter().take(if list[0].place.is_in_order { 1 } else { BATCH }));
        fronts.filter(|it| !it.is(Progress::Held)).min_by_key(|it| (!it.is(Progress::Started), it.order))
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::c_void;
    use std::sync::Arc;
    use std::sync::atomic::AtomicI32;
    use std::sync::atomic::Ordering::SeqCst;

    use clscope_opencl::{self as cl, Dispatch};

    use super::{Event, LaunchId, Place, ProcessState, Progress, Watch};
    use crate::ledger::Ledger;

    /// A driver whose events are the addresses of their statuses.
    static DRIVER: Dispatch = Dispatch { clGetEventInfo: Some(read_status), ..Dispatch::EMPTY };

    unsafe extern "C-unwind" fn read_status(
        event: cl::cl_event,
        _: u32,
        _: usize,
        value: *mut c_void,
        _: *mut usize,
    ) -> i32 {
        // SAFETY: the test's statuses outlive its events, and `value` has room for one.
        unsafe { value.cast::<i32>().write((*event.cast::<AtomicI32>()).load(SeqCst)) };
        cl::CL_SUCCESS
    }

    #[test]
    fn tiny_launches_share_events_and_a_failure_is_narrowed_down_to_those() {
        let statuses = [const { AtomicI32::new(cl::CL_SUBMITTED) }; 3];
        // SAFETY: the handle is an event of that driver.
        let event = |index: usize| unsafe { Event::adopt(&DRIVER, statuses[index].as_ptr().cast()) };
        let folder = tempfile::tempdir().unwrap();
        let watch = Watch::new(ProcessState::create(&Ledger::create(folder.path()).unwrap()).unwrap());
        let (place, mut events) = (Place { queue: 1, is_in_order: true, is_on_cpu: false }, 0..);
        watch.set_launches_tiny(true);
        for number in 1..=40 {
            let event = watch.needs_event(place).then(|| Arc::new(event(events.next().unwrap())));
            watch.add(LaunchId { kernel: "k".to_owned(), number }, place, event, Progress::Unknown);
        }
        assert_eq!(events.start, 2);

        statuses[0].store(cl::CL_COMPLETE, SeqCst);
        assert!(watch.poll().is_none());
        assert_eq!(watch.suspect().map(|(launch, _, others)| (launch.number, others)), Some((17, 15)));
        statuses[1].store(cl::CL_COMPLETE, SeqCst);
        assert!(watch.poll().is_none() && watch.ended() == 32);
        assert!(watch.add_last_events(|_| Some(Ok(event(2)))).is_none());
        statuses[2].store(-9999, SeqCst);
        assert_eq!(watch.poll().map(|it| (it.launch.number, it.others, it.status)), Some((33, 7, -9999)));
        assert!(watch.is_idle());
    }
}
