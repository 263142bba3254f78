//! Other tools' formats. Each writer needs a model with its timeline, and tells `progress` how many of
//! [`row_count`] rows it has written.

mod chrome;
mod csv;
mod perfetto;
mod sqlite;
mod tracks;

pub use chrome::write as chrome;
use clscope_analysis::{LaneKind, Model};
pub use perfetto::write as perfetto;
pub use sqlite::write as sqlite;

pub use self::csv::write as csv;

/// How many calls, commands and ranges there are to write.
pub fn row_count(model: &Model) -> u64 {
    (model.calls.len() + model.commands.len() + model.ranges.len()) as u64
}

/// Counts rows, and reports now and then.
struct Counter<'a> {
    rows: u64,
    progress: &'a mut dyn FnMut(u64),
}

impl<'a> Counter<'a> {
    fn new(progress: &'a mut dyn FnMut(u64)) -> Self {
        Self { rows: 0, progress }
    }

    #[inline]
    fn tick(&mut self) {
        self.rows += 1;
        if self.rows.is_multiple_of(1 << 12) {
            (self.progress)(self.rows);
        }
    }
}

/// Where something happened, as the tabular formats say it.
#[derive(Clone, Copy)]
struct Whereabouts {
    process: u32,
    rank: Option<u32>,
    pid: u32,
    tid: Option<u32>,
    /// The number that the program gave a lane. A thread's own ranges are in lane 0.
    lane: i32,
}

impl Whereabouts {
    fn of_lane(model: &Model, lane: u32) -> Self {
        let lane = &model.lanes[lane as usize];
        let process = &model.processes[lane.process as usize];
        let (tid, number) = match lane.kind {
            LaneKind::Thread(tid) => (Some(tid), 0),
            LaneKind::Numbered(number) => (None, number),
        };
        Self {
            process: lane.process,
            rank: model.runs[process.run as usize].rank,
            pid: process.pid,
            tid,
            lane: number,
        }
    }
}

/// The name of each queue, which is unique in the model.
fn queue_names(model: &Model) -> Vec<String> {
    model.queues.iter().map(|queue| model.qualified(queue.process, &queue.name)).collect()
}

/// The global size, local size and offset of each launch, as text.
fn launch_texts(model: &Model) -> Vec<[Option<String>; 3]> {
    let texts = |launch: &clscope_analysis::Launch| {
        let offset = Some(launch.offset).filter(|&offset| offset != [0; 3]);
        [Some(launch.global), launch.local, offset].map(|sizes| sizes.map(|sizes| launch.show(sizes)))
    };
    model.launches.iter().map(texts).collect()
}
