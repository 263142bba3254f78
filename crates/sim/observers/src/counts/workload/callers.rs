//! Puts the steps of a library such as SYCL's down to the user's own lines that call them.

use clscope_ir::{Function, Handle, Location, Module, Op};
use rustc_hash::FxHashMap;

use crate::steps::Step;

/// Places in the user's code, each with its share of something. The largest share is first.
type Places = Vec<(Location, f64)>;

/// A function that is called from more places is put down to the most frequent of them.
const MAX_PLACES: usize = 16;

pub struct Callers {
    is_library: Vec<bool>,
    places: FxHashMap<Handle<Function>, Places>,
    /// The heading of the outermost of the user's functions that ran.
    pub heading: Location,
}

/// For each of a module's files, whether it is a library's.
pub fn library_files(module: &Module) -> Vec<bool> {
    module.files.items().iter().map(|file| clscope_names::is_library_file(&file.name)).collect()
}

impl Callers {
    /// `ran` has the steps that ran in the module's order, each with how often.
    pub fn new(module: &Module, kernel: Handle<Function>, ran: &[(Step<'_>, u64)]) -> Self {
        let heading = module.functions[kernel].location;
        let mut callers = Self { is_library: library_files(module), places: FxHashMap::default(), heading };
        let mut headings = ran.iter().rev().map(|(step, _)| step.function.location);
        callers.heading = headings.find(|&at| callers.is_own(at)).unwrap_or(heading);
        // A caller comes after its callees, so a function has all its calls by the time that its own are looked at.
        let mut calls: FxHashMap<Handle<Function>, FxHashMap<Location, f64>> = FxHashMap::default();
        for &(step, count) in ran.iter().rev() {
            if let Some(counts) = calls.remove(&step.position.function) {
                let mut places: Places = counts.into_iter().collect();
                places.sort_by(|one, other| other.1.total_cmp(&one.1).then(one.0.line.cmp(&other.0.line)));
                places.truncate(MAX_PLACES);
                let all: f64 = places.iter().map(|place| place.1).sum();
                places.iter_mut().for_each(|place| place.1 /= all);
                callers.places.insert(step.position.function, places);
            }
            if let Some(&Op::Call(callee, _)) = step.op() {
                for (at, share) in callers.of(step) {
                    *calls.entry(callee).or_default().entry(at).or_default() += share * count as f64;
                }
            }
        }
        callers
    }

    pub fn is_own(&self, at: Location) -> bool {
        at.line != 0 && !self.is_library[at.file.index()]
    }

    /// The places that a step belongs to. One that has no place of its own goes to its function's heading.
    pub fn of(&self, step: Step<'_>) -> Places {
        match [step.location(), step.function.location].into_iter().find(|&at| self.is_own(at)) {
            Some(at) => vec![(at, 1.0)],
            None => {
                self.places.get(&step.position.function).cloned().unwrap_or_else(|| vec![(self.heading, 1.0)])
            }
        }
    }

    /// The place that a step mostly belongs to.
    pub fn main(&self, step: Step<'_>) -> Location {
        self.of(step)[0].0
    }
}
