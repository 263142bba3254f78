//! Counts a launch for `profile --explain`, and writes its [`Workload`] to a file.
//!
//! `flow`, `prices` and `compiled` look at the code before it runs. `sample` hears the events, and leaves memory to
//! `accesses`, `arrays` and `caches`. `callers` and `gather` put the counts together by their places in the source.

mod accesses;
mod arrays;
mod caches;
mod callers;
mod compiled;
mod flow;
mod gather;
mod prices;
mod sample;

use std::path::{Path, PathBuf};

use clscope_device::MemoryModel;
use clscope_engine::observe::{Event, Interest, Observer, View};
use clscope_ir::Module;
use clscope_settings::Settings;
use clscope_source::{Caller, Search, UNNAMED};
use clscope_workload::{Order, Workload};
use parking_lot::Mutex;

use self::flow::Flow;
use self::gather::Gatherer;
use self::sample::Sample;
use super::divergence::Layout;
use super::model;
use crate::steps::reachable;
use crate::{ProgramSources, Services, Tool, WatchedLaunch, Watcher};

/// Carries out an [`Order`].
pub struct Workloads {
    services: Services,
    order: Order,
    memory_model: MemoryModel,
    source_root: Option<PathBuf>,
}

impl Workloads {
    /// The tool, if this process was given an order.
    pub fn new(settings: &Settings, services: Services) -> Option<Self> {
        let order = serde_json::from_str(&std::env::var(clscope_workload::VARIABLE).ok()?).ok()?;
        let (memory_model, source_root) = (settings.device.memory_model, settings.source_root.clone());
        Some(Self { services, order, memory_model, source_root })
    }

    /// `compiled`, with its locations in the files that the saved copies came from, as far as those are found.
    fn relocate(&self, compiled: &Module) -> Module {
        let is_copy = |name: &str| Path::new(name).starts_with(&self.order.copies);
        let mut unnamed = compiled.clone();
        for file in unnamed.files.items_mut().iter_mut().filter(|file| is_copy(&file.name)) {
            UNNAMED.clone_into(&mut file.name);
        }
        let callers: Vec<_> =
            self.order.program_files.iter().map(|file| Caller { file: file.clone(), line: 1 }).collect();
        let search =
            self.source_root.clone().map(|root| Search { root, callers: Box::new(move || callers.clone()) });
        let mut module = ProgramSources::new(&unnamed, search).module(&unnamed).clone();
        // A header that was not found still has its own name, under a folder of copies.
        for (file, original) in module.files.items_mut().iter_mut().zip(compiled.files.items()) {
            let path = Path::new(&original.name);
            if is_copy(&original.name) && path.parent() != Some(&self.order.copies) {
                file.name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            }
        }
        module
    }
}

impl Tool for Workloads {
    fn touches_memory(&self) -> bool {
        false
    }

    fn watch<'a>(&'a self, run: WatchedLaunch<'a>) -> Option<Box<dyn Watcher + 'a>> {
        let module = run.module();
        let functions = reachable(module, run.kernel().function);
        let flow = Flow::new(module, &functions);
        let layout = Layout {
            group_size: run.launch.range.local.iter().product::<u64>() as usize,
            sub_group_size: sample::sub_group_size(self.order.hardware, run.launch.options.sub_group_size)
                as usize,
        };
        let compiled = compiled::estimate(module, &functions, &flow);
        let sample = Mutex::new(Sample::new(module, compiled, layout, self.memory_model, &self.order));
        Some(Box::new(Counter { tool: self, run, layout, flow, sample }))
    }
}

struct Counter<'a> {
    tool: &'a Workloads,
    run: WatchedLaunch<'a>,
    layout: Layout,
    flow: Flow,
    sample: Mutex<Sample<'a>>,
}

impl Counter<'_> {
    /// `None` if a fault stopped the launch, which the run reports as it does any other.
    fn workload(&self) -> Option<Result<Workload, String>> {
        let (sample, range) = (self.sample.lock(), self.run.launch.range);
        if sample.is_cut_short {
            let seconds = 2.0 * self.tool.order.seconds;
            return Some(Err(format!("one of its work-groups takes over {seconds:.0} s on the simulator")));
        }
        if sample.ended_groups == 0 || sample.ended_groups < sample.begun_groups {
            return None;
        }
        let (module, groups) =
            (self.tool.relocate(self.run.module()), range.groups().iter().product::<u64>());
        let scale = groups as f64 / sample.ended_groups as f64;
        let gatherer = Gatherer::new(&module, self.run.kernel(), &self.flow, &sample, scale);
        Some(Ok(Workload {
            group_size: range.local,
            groups,
            counted_groups: sample.ended_groups,
            sub_group_size: self.layout.sub_group_size as u32,
            sector_bytes: self.tool.memory_model.sector_bytes,
            pass_bytes: model::pass_bytes(self.tool.memory_model),
            ..gatherer.workload()
        }))
    }
}

impl Observer for Counter<'_> {
    fn notify(&self, event: &Event<'_>, view: &mut dyn View) {
        self.sample.lock().add(event, view);
    }

    fn interest(&self) -> Interest {
        Interest::Sample
    }
}

impl Watcher for Counter<'_> {
    fn needs_one_thread(&self) -> bool {
        true
    }

    fn end(self: Box<Self>) {
        let (Some(answer), path) = (self.workload(), &self.tool.order.output) else { return };
        let written =
            serde_json::to_vec(&answer).map_err(Into::into).and_then(|json| std::fs::write(path, json));
        if let Err(error) = written {
            (self.tool.services.remark)(&format!("cannot write {}: {error}", path.display()));
        }
    }
}
