//! The model while it grows.

use rustc_hash::FxHashMap;

use super::timing::Timer;
use crate::advice::LocalAdvice;
use crate::coverage::Coverage;
use crate::explain::ExplainedRun;
use crate::explain::shapes::Launches;
use crate::model::{Keep, Launch, Model, Range, Span, Text};
use crate::totals::Totals;

pub struct Builder {
    pub model: Model,
    pub keep: Keep,
    /// Whether the commands of the current run go into the model.
    pub keeps_commands: bool,
    /// Whether the current run recorded only some functions.
    pub is_filtered: bool,
    pub totals: Totals,
    /// For the current run.
    pub timer: Timer,
    pub advice: Vec<LocalAdvice>,
    /// For the current run, if it is one of `--explain`.
    pub launches_by_shape: Option<Launches>,
    /// When the current run was saving launches.
    pub savings: Coverage,
    pub explained: Vec<ExplainedRun>,
    /// The index of each of the model's launches.
    launches: FxHashMap<Launch, u32>,
}

impl Builder {
    pub fn new(start_unix_ns: u64, keep: Keep) -> Self {
        let (totals, timer, advice, launches) = Default::default();
        let (launches_by_shape, savings, explained) = Default::default();
        let model = Model { start_unix_ns, ..Model::default() };
        Self {
            model,
            keep,
            keeps_commands: false,
            is_filtered: false,
            totals,
            timer,
            advice,
            launches_by_shape,
            savings,
            explained,
            launches,
        }
    }

    #[inline]
    pub fn keeps_timeline(&self) -> bool {
        self.keep != Keep::Totals
    }

    pub fn launch_index(&mut self, launch: Launch) -> u32 {
        *self.launches.entry(launch).or_insert_with(|| {
            self.model.launches.push(launch);
            self.model.launches.len() as u32 - 1
        })
    }

    pub fn add_range(&mut self, lane: u32, name: Text, span: Span, depth: u32) {
        self.totals.add_range(name, span.duration_ns() - self.savings.within(span));
        self.model.end_ns = self.model.end_ns.max(span.end_ns);
        if self.keeps_timeline() {
            self.model.ranges.push(Range { lane, name, start_ns: span.start_ns, end_ns: span.end_ns, depth });
        }
    }
}
