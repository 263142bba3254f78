//! Reports the objects that are left at exit.
//!
//! Static destructors and other exit handlers may yet release them, so the findings are held, and taken back then.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use clscope_findings::{Detail, HeldFinding, HostFault, HostRole, ObjectKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::label::{Kind, Label};
use crate::process;
use crate::report::Report;
use crate::sync::Mutex;

/// Objects pile up if one call has left some in so many steps of the program, with commands between them.
const PILE_UP_STEPS: usize = 50;
/// They also do if it has left so many in all.
const PILE_UP_OBJECTS: usize = 1000;

/// An object that the program has not released.
pub struct Leftover {
    pub label: Arc<Label>,
    /// A hash of the code of a program or a kernel. A cache of different ones is no pile-up.
    pub code: u64,
}

/// The leftovers of one call.
struct Pile {
    left: usize,
    /// The fewest that are worth a finding.
    least: usize,
    finding: Option<HeldFinding>,
}

#[derive(Default)]
struct Piles {
    piles: Vec<Pile>,
    by_object: FxHashMap<u64, usize>,
}

static HAS_PILES: AtomicBool = AtomicBool::new(false);
static PILES: LazyLock<Mutex<Piles>> = LazyLock::new(Mutex::default);

/// What one such object is called, and the function that frees it.
fn words(label: &Label) -> (&'static str, &'static str) {
    match (label.kind, label.memory) {
        (Kind::Context, _) => ("context", "clReleaseContext"),
        (Kind::Queue, _) => ("queue", "clReleaseCommandQueue"),
        (Kind::Mem, Some((ObjectKind::Image, _))) => ("image", "clReleaseMemObject"),
        (Kind::Mem, _) => ("buffer", "clReleaseMemObject"),
        (Kind::Sampler, _) => ("sampler", "clReleaseSampler"),
        (Kind::Program, _) => ("program", "clReleaseProgram"),
        (Kind::Kernel, _) => ("kernel", "clReleaseKernel"),
        (Kind::Event, _) => ("event", "clReleaseEvent"),
        (Kind::Svm, _) if label.created.is_by_sycl_runtime() => ("USM allocation", "sycl::free"),
        (Kind::Svm, Some((ObjectKind::Usm(_), _))) => ("USM allocation", "clMemFreeINTEL"),
        (Kind::Svm, _) => ("SVM allocation", "clSVMFree"),
    }
}

fn hold(example: &Label, count: usize) -> HeldFinding {
    let (noun, release) = words(example);
    let fault = HostFault::Leak { noun: noun.to_owned(), release: release.to_owned(), count: count as u64 };
    Report::new(Detail::Host { fault, object: None }).site(HostRole::Call, &example.created).hold()
}

/// Reports those of the process's `leftovers` that have piled up, or with `--leaks` all of them.
pub fn report(mut leftovers: Vec<Leftover>) {
    let reports_all = process::settings().leaks;
    // USM is all that a SYCL program frees itself.
    leftovers.retain(|it| matches!(it.label.kind, Kind::Svm) || !it.label.created.is_by_sycl_runtime());
    leftovers.sort_unstable_by_key(|it| (it.label.kind as usize, it.label.number));
    let (mut groups, mut positions) = (Vec::<Vec<&Arc<Label>>>::new(), FxHashMap::default());
    for Leftover { label, code } in &leftovers {
        let key = (label.kind as usize, &label.created, if reports_all { 0 } else { *code });
        let position = *positions.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(label);
    }
    let mut all = Piles::default();
    for labels in groups {
        let steps: FxHashSet<_> = labels.iter().map(|label| label.step).collect();
        let least = match steps.len() {
            _ if reports_all => 1,
            PILE_UP_STEPS.. => PILE_UP_STEPS,
            _ => PILE_UP_OBJECTS,
        };
        if labels.len() >= least {
            all.by_object.extend(labels.iter().map(|label| (label.key(), all.piles.len())));
            let finding = Some(hold(labels[0], labels.len()));
            all.piles.push(Pile { left: labels.len(), least, finding });
        }
    }
    *PILES.lock() = all;
    HAS_PILES.store(true, Ordering::Relaxed);
}

/// Hears that the program has given up its last reference to an object.
pub fn released(object: &Label) {
    if !HAS_PILES.load(Ordering::Relaxed) {
        return;
    }
    let Piles { piles, by_object } = &mut *PILES.lock();
    let Some(pile) = by_object.remove(&object.key()).map(|position| &mut piles[position]) else { return };
    pile.left -= 1;
    if let Some(finding) = pile.finding.take_if(|_| pile.left < pile.least) {
        process::reporter().withdraw(finding);
    }
}
