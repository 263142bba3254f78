//! `--inst-counts`, `--line-counts` and `--lcov`: three views of one tally of each launch.
//!
//! `tally` counts a launch's steps. `histogram`, `lines`, `listing` and `weights` turn those counts into data by
//! instruction, by line and by access, and `text` and `lcov` render the data. `workload` counts for `profile --explain`,
//! and shares `model`, `divergence` and `excerpt` with the rest.

mod divergence;
mod excerpt;
mod histogram;
mod lcov;
mod lines;
mod listing;
mod model;
mod tally;
mod text;
mod weights;
mod workload;

use std::path::PathBuf;

use clscope_device::MemoryModel;
use clscope_engine::observe::{Event, Observer, View};
use clscope_settings::Settings;
use parking_lot::Mutex;

use self::listing::Listing;
use self::tally::Tally;
pub use self::workload::Workloads;
use crate::{Services, Tool, WatchedLaunch, Watcher};

/// Counts what launches execute.
pub struct Counts {
    services: Services,
    memory_model: MemoryModel,
    histogram: bool,
    listing: Option<Mutex<Listing>>,
    lcov: Option<PathBuf>,
}

impl Counts {
    /// The tool, if the settings ask for any counts.
    pub fn new(settings: &Settings, services: Services) -> Option<Self> {
        let wanted = settings.inst_counts || settings.line_counts || settings.lcov.is_some();
        wanted.then(|| Self {
            services,
            memory_model: settings.device.memory_model,
            histogram: settings.inst_counts,
            listing: settings.line_counts.then(Mutex::default),
            lcov: settings.lcov.clone(),
        })
    }
}

impl Tool for Counts {
    fn touches_memory(&self) -> bool {
        false
    }

    fn watch<'a>(&'a self, run: WatchedLaunch<'a>) -> Option<Box<dyn Watcher + 'a>> {
        let memory_model = self.listing.as_ref().map(|_| self.memory_model);
        Some(Box::new(Counter { counts: self, run, tally: Tally::new(run, memory_model) }))
    }

    fn finish(&self) {
        if let Some(listing) = &self.listing {
            (self.services.print)(&text::listing(&listing.lock().take(), self.memory_model));
        }
    }
}

struct Counter<'a> {
    counts: &'a Counts,
    run: WatchedLaunch<'a>,
    tally: Tally<'a>,
}

impl Observer for Counter<'_> {
    fn notify(&self, event: &Event<'_>, view: &mut dyn View) {
        self.tally.add(event, view);
    }
}

impl Watcher for Counter<'_> {
    fn end(self: Box<Self>) {
        let Self { counts, run, tally } = *self;
        let (module, steps) = (run.module(), tally.into_steps());
        if counts.histogram {
            (counts.services.print)(&text::histogram(&run.kernel().name, &histogram::gather(module, &steps)));
        }
        if counts.listing.is_none() && counts.lcov.is_none() {
            return;
        }
        let module = run.source_module();
        let files = lines::gather(module, run.kernel().function, &steps);
        if let Some(listing) = &counts.listing {
            let mut listing = listing.lock();
            listing.add(&files, run.launch.options.sub_group_size);
            listing.weights.add(module, &steps);
        }
        // This is done after each launch, so that the file is right however the process ends.
        if let Some(path) = &counts.lcov
            && let Err(error) = lcov::merge_into(path, &files, &run.sources.map)
        {
            (counts.services.remark)(&format!("cannot write {}: {error}", path.display()));
        }
    }
}
