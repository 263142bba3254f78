//! Runs a launch's teams on one or more threads.
//!
//! A launch starts on the calling thread, and others join it only if it takes a while. They end with it, so tiny
//! launches stay cheap and `fork` is safe. A launch hangs when every worker's teams are stuck and no more can be started.

use std::ops::Range;
use std::time::{Duration, Instant};

use clscope_findings::Detail;

use super::policy::{Policy, Progress, Waiver};
use super::queue::{Host, WorkQueue, WorkerState};
use super::team::{RunningTeam, Slice};
use super::throttle::{Governor, Reading};
use crate::check::LaunchPlan;
use crate::exec::{Context, Team, ThreadState};
use crate::lanes::simd::DefaultFloatMode;
use crate::memory::{Budget, OutOfMemory};

const MAX_THREADS: u64 = 1024;
/// How soon a thread that stands by notices that the first thread has panicked.
const STANDBY_INTERVAL: Duration = Duration::from_millis(100);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);
/// How long findings are held back. A launch that ends sooner shows the same examples at any thread count.
const PATIENCE: Duration = Duration::from_secs(1);
/// How much longer the other threads hold back their findings than the first thread. A fault that every group
/// has is then shown for the first group.
const DEFERENCE: Duration = Duration::from_millis(500);
/// The most teams that a worker keeps waiting, and the most bytes that they may take. No device keeps more
/// groups resident.
const MAX_RESIDENT_TEAMS: usize = 4096;
const MAX_RESIDENT_BYTES: usize = 1 << 30;
/// The most teams that are kept for later launches, and the size of the largest one that is kept.
const MAX_KEPT_TEAMS: usize = 16;
const MAX_KEPT_BYTES: usize = 16 << 20;

/// One thread's working memory, which it can keep from one launch to the next.
#[derive(Default)]
pub(crate) struct Workspace {
    pub thread: ThreadState,
    /// Teams from earlier launches, the most recent last.
    #[expect(clippy::vec_box, reason = "teams are large, and move between lists")]
    kept: Vec<Box<Team>>,
}

/// How many of the `wanted` threads have a team to run and the memory for it.
pub(crate) fn threads_that_fit(
    plan: &LaunchPlan<'_>,
    wanted: usize,
    memory_limit: usize,
) -> Result<usize, OutOfMemory> {
    let (size, most) =
        (Team::size(plan), wanted.clamp(1, plan.geometry.team_count.clamp(1, MAX_THREADS) as usize));
    let mut counts = std::iter::successors(Some(most), |&count| (count > 1).then_some(count / 2));
    counts.find(|&count| Budget::new(memory_limit).take(size.saturating_mul(count))).ok_or(OutOfMemory(size))
}

/// Runs the whole launch, and leaves the results in `workspace`.
pub(crate) fn run(
    context: &Context<'_>,
    threads: usize,
    policy: Policy,
    host: Host<'_>,
    workspace: &mut Workspace,
) {
    let queue = &WorkQueue::new(context.plan(), threads, policy, host);
    let mut worker = Worker::new(context, queue, workspace, 0);
    if worker.work((threads > 1).then(|| queue.started + Policy::solo_time(&context.plan().code.effects))) {
        return;
    }
    let others: Vec<_> = std::thread::scope(|scope| {
        // If the system has no more threads to give, fewer do the work.
        let others = (1..threads).filter_map(|index| {
            let work = move || {
                let (_mode, mut workspace) = (DefaultFloatMode::enter(), Workspace::default());
                queue.throttle.iter().for_each(|throttle| throttle.enter());
                Worker::new(context, queue, &mut workspace, index).work(None);
                queue.throttle.iter().for_each(|throttle| throttle.leave());
                workspace.thread
            };
            std::thread::Builder::new().name("clscope-engine".into()).spawn_scoped(scope, work).ok()
        });
        let others: Vec<_> = others.collect();
        worker.work(None);
        queue.throttle.iter().for_each(|throttle| throttle.set_narrow(false));
        others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    drop(worker);
    others.into_iter().for_each(|other| workspace.thread.absorb(other));
}

struct Worker<'a> {
    context: &'a Context<'a>,
    queue: &'a WorkQueue<'a>,
    workspace: &'a mut Workspace,
    index: usize,
    /// The positions of the teams that this worker has taken and not started.
    claimed: Range<u64>,
    /// The unfinished teams, oldest first.
    resident: Vec<RunningTeam>,
    /// Teams that have entered this launch and are free.
    #[expect(clippy::vec_box, reason = "teams are large, and move between lists")]
    free: Vec<Box<Team>>,
    next_progress: Option<Instant>,
    /// The waiver that its teams run under.
    waiver: Waiver,
}

impl<'a> Worker<'a> {
    fn new(
        context: &'a Context<'a>,
        queue: &'a WorkQueue<'a>,
        workspace: &'a mut Workspace,
        index: usize,
    ) -> Self {
        workspace.thread.checks.footprints.is_wanted = queue.host.wants_footprints;
        queue.set_state(index, WorkerState::Working);
        let has_listener = queue.host.progress.is_some() || queue.host.early_findings.is_some();
        let next_progress = has_listener.then(|| queue.started + PROGRESS_INTERVAL);
        Self {
            context,
            queue,
            workspace,
            index,
            claimed: 0..0,
            resident: Vec::new(),
            free: Vec::new(),
            next_progress,
            waiver: Waiver::None,
        }
    }

    /// Runs teams until none is left for this worker, and then returns true. Returns false if the deadline
    /// comes first.
    fn work(&mut self, deadline: Option<Instant>) -> bool {
        let (queue, teams) = (self.queue, self.context.plan().geometry.team_count);
        // Before the other threads have started, this one claims only the team that it is about to run, and
        // leaves the rest for them.
        let claim = if deadline.is_some() {
            1
        } else {
            queue.policy.teams_per_claim(teams, queue.threads, queue.throttle.is_some())
        };
        let mut governor = (self.index == 0 && deadline.is_none())
            .then(|| Governor::new(queue.threads, teams, queue.started));
        let mut wanted = 1;
        while !self.context.is_stopped() {
            match (&queue.throttle, &mut governor) {
                (Some(throttle), Some(governor)) => {
                    governor.update(throttle, Reading { time: Instant::now(), finished: queue.finished() });
                }
                (Some(throttle), None) if throttle.is_narrow() => self.stand_by(),
                _ => {}
            }
            // The count is read first. Whatever gives this worker more to do raises the count afterwards, so
            // it cannot be missed.
            let (old_count, changes) = (self.resident.len(), queue.changes());
            self.follow_waiver();
            while self.resident.len() < wanted && self.start_team(claim) {}
            let count = self.resident.len();
            if count == 0 {
                break;
            }
            let best = self.run_residents();
            if best == Progress::Stuck && count == old_count && count < wanted {
                self.wait_or_give_up(changes);
            }
            wanted = queue.policy.teams_wanted(count, best);

            if deadline.is_some() || self.next_progress.is_some() {
                let now = Instant::now();
                self.tell_host(now);
                if queue.has_unclaimed() && deadline.is_some_and(|deadline| now > deadline) {
                    return false;
                }
            }
        }
        queue.set_state(self.index, WorkerState::Absent);
        true
    }

    /// Sleeps while the launch is narrowed to the first thread, unless it has teams to finish.
    fn stand_by(&mut self) {
        let queue = self.queue;
        let Some(throttle) =
            queue.throttle.as_ref().filter(|_| self.resident.is_empty() && self.claimed.is_empty())
        else {
            return;
        };
        queue.set_state(self.index, WorkerState::Absent);
        throttle.leave();
        while throttle.is_narrow() && queue.has_unclaimed() && !self.context.is_stopped() {
            throttle.sleep_while_narrow(STANDBY_INTERVAL);
        }
        throttle.enter();
        queue.set_state(self.index, WorkerState::Working);
    }

    fn follow_waiver(&mut self) {
        let waiver = self.queue.waiver();
        if std::mem::replace(&mut self.waiver, waiver) != waiver {
            self.resident.iter_mut().for_each(|running| running.waive(waiver));
        }
    }

    /// Starts one more team, if there is one and room for it. It claims `claim` of them when it has none left.
    fn start_team(&mut self, claim: u64) -> bool {
        let (context, resident) = (self.context, self.resident.len());
        let is_standing_by = self.index != 0 && self.queue.throttle.as_ref().is_some_and(|it| it.is_narrow());
        if (is_standing_by && resident != 0 && self.claimed.is_empty())
            || resident >= MAX_RESIDENT_TEAMS
            || resident.saturating_mul(Team::size(context.plan())) > MAX_RESIDENT_BYTES
            || !self.queue.admit(context.plan().geometry.groups_per_team)
        {
            return false;
        }
        if self.claimed.is_empty() {
            self.claimed = self.queue.claim(claim);
        }
        let Some(position) = self.claimed.next() else {
            self.queue.vacate();
            return false;
        };
        match self.free.pop().map_or_else(|| self.new_team(), Ok) {
            Ok(team) => {
                let (policy, thread) =
                    (self.queue.policy.with_waiver(self.waiver), &mut self.workspace.thread);
                let number = policy.team_at(position, context.plan().geometry.team_count);
                self.resident.push(RunningTeam::start(team, number, policy, context, thread));
                true
            }
            Err(OutOfMemory(size)) => {
                let what = format!("a work-group that needs {size} bytes, more than the host can provide");
                context.abort();
                self.workspace.thread.checks.log.add(Detail::Unsupported { what });
                false
            }
        }
    }

    fn new_team(&mut self) -> Result<Box<Team>, OutOfMemory> {
        let (plan, kept) = (self.context.plan(), &mut self.workspace.kept);
        // Each thread's first team was allowed for when the number of threads was chosen, so only further
        // teams use the budget.
        if !self.resident.is_empty() && !self.queue.budget.take(Team::size(plan)) {
            return Err(OutOfMemory(Team::size(plan)));
        }
        let mut team = match kept.iter().rposition(|team| team.suits(plan)) {
            Some(index) => kept.remove(index),
            None => Box::new(Team::new(plan)?),
        };
        team.enter(plan)?;
        Ok(team)
    }

    /// Runs each resident team for a while, and returns the best progress that any has made.
    fn run_residents(&mut self) -> Progress {
        let (mut best, mut resident) = (Progress::Stuck, std::mem::take(&mut self.resident));
        let ended = resident.extract_if(.., |running| {
            let progress = self.run_slice(running);
            best = best.min(progress.unwrap_or(Progress::Working));
            progress.is_none()
        });
        let ended: smallvec::SmallVec<[_; 1]> = ended.collect();
        ended.into_iter().for_each(|running| self.retire(running));
        self.resident = resident;
        best
    }

    /// Returns the team's progress, unless it has ended.
    fn run_slice(&mut self, running: &mut RunningTeam) -> Option<Progress> {
        let (context, thread) = (self.context, &mut self.workspace.thread);
        if self.queue.host.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            context.abort();
        }
        if context.is_stopped() {
            return None;
        }
        let footprints = &mut thread.checks.footprints;
        footprints.is_wanted =
            footprints.is_wanted && self.queue.host.needs_footprints.is_none_or(|ask| ask());
        let slice = running.run_slice(context, thread);
        if running.team.take_change() {
            self.queue.note_change();
        }
        match slice {
            Slice::Finished if running.was_starved() && self.queue.note_starved() => {
                running.report_starvation(context, thread);
            }
            Slice::Finished => {}
            Slice::Aborted => _ = context.abort(),
            Slice::Paused => match running.judge_progress(context.plan(), self.queue.changes()) {
                Progress::Endless if context.abort() => running.report_hang(context, thread),
                Progress::Endless => {}
                progress => return Some(progress),
            },
        }
        None
    }

    fn retire(&mut self, RunningTeam { mut team, .. }: RunningTeam) {
        team.hand_over_output(self.context.plan(), &mut self.workspace.thread);
        self.queue.note_finished();
        self.free.push(team);
    }

    /// Deals with all of this worker's teams being stuck since the count of changes was `changes`.
    fn wait_or_give_up(&mut self, changes: u64) {
        if !self.queue.is_hung(self.context.plan(), self.index, changes) {
            std::thread::sleep(Duration::from_micros(100));
        } else if !self.queue.waive(self.waiver) && self.context.abort() {
            self.resident[0].report_hang(self.context, &mut self.workspace.thread);
        }
    }

    /// Tells the host how the launch is going, if it is time to.
    fn tell_host(&mut self, now: Instant) {
        if self.next_progress.is_none_or(|due| now < due) {
            return;
        }
        self.next_progress = Some(now + PROGRESS_INTERVAL);
        let (host, geometry) = (self.queue.host, &self.context.plan().geometry);
        if let Some(show) = host.progress {
            let done = self.queue.finished() * geometry.groups_per_team as u64;
            show(done.min(geometry.group_count), geometry.group_count);
        }
        let patience = if self.index == 0 { PATIENCE } else { PATIENCE + DEFERENCE };
        if let Some(sink) = host.early_findings.filter(|_| now > self.queue.started + patience) {
            let findings = self.workspace.thread.checks.log.hand_over(self.context.plan());
            if !findings.is_empty() && self.context.checks.replay.try_disable() {
                sink(findings);
            }
        }
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // The other workers must not wait for this worker's teams.
            self.context.abort();
            return;
        }
        std::mem::take(&mut self.resident).into_iter().for_each(|running| self.retire(running));
        if let Some(team) = self.free.pop().filter(|_| Team::size(self.context.plan()) <= MAX_KEPT_BYTES) {
            if self.workspace.kept.len() >= MAX_KEPT_TEAMS {
                self.workspace.kept.remove(0);
            }
            self.workspace.kept.push(team);
        }
    }
}
