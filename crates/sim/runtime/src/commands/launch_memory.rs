//! The checks of how the host has prepared the memory of one launch: its writes, its layouts and its SVM.

use std::ops::Range;
use std::sync::Arc;

use clscope_engine::{Argument, Footprint, NdRange};
use clscope_findings::{Bounds, Detail, Finding, HostFault, ObjectKind};
use clscope_ir::{KernelParameter, Module};
use smallvec::SmallVec;

use super::allowance;
use super::layout;
use super::operand::Operand;
use crate::executable::Executable;
use crate::host_memory::ends_are_readable;
use crate::memory::{Declared, Records, View, arena, ownership};
use crate::origin::Origin;
use crate::region::{Ranges, intersection};
use crate::sync::Mutex;
use crate::{host_rules, sanitizer, tools};

/// The addresses at which the host is found to have written, while a launch runs.
type Changes = Arc<Mutex<Vec<Range<usize>>>>;

/// The most runs of padding that are remembered of a record.
const MAX_GAPS: u64 = 64;

/// What a launch is given.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub executable: &'a Executable,
    pub kernel: usize,
    pub range: &'a NdRange,
    pub operands: &'a [Operand],
    /// The blocks that `clSetKernelExecInfo` has named.
    pub declared_svm: Option<&'a Declared>,
}

/// The state of those checks for one launch.
pub struct LaunchMemory<'a> {
    given: Given<'a>,
    origin: &'a Origin,
    /// The arguments that need a look afterwards, with their positions: those that are exposed, or may have padding.
    of_interest: SmallVec<[(usize, &'a View); 4]>,
    follows_pointers: bool,
    needs_footprints: bool,
    /// The host's changes to its `CL_MEM_USE_HOST_PTR` arrays, which count if the launch reads them.
    changed: Vec<(&'a View, Ranges)>,
    /// The positions of the arguments that are too large to compare in full before so small a launch.
    deferred: SmallVec<[(usize, Changes); 2]>,
    /// The keys of the objects whose layout an overrun's finding has explained.
    overrun: Mutex<Vec<u64>>,
}

impl<'a> Given<'a> {
    fn module(self) -> &'a Module {
        self.executable.loaded.module()
    }

    /// The arguments that refer to memory, each with its position and its parameter.
    fn memory(self) -> impl Iterator<Item = (usize, &'a KernelParameter, &'a View)> {
        let parameters = self.module().kernels[self.kernel].parameters.iter().zip(self.operands).enumerate();
        parameters.filter_map(|(index, (parameter, operand))| Some((index, parameter, operand.view()?)))
    }

    fn has_storage_of(self, block: &View) -> bool {
        self.memory().any(|(.., view)| Arc::ptr_eq(&view.storage, &block.storage))
    }

    /// Whether `number` is one of the launch's sizes or integer arguments.
    fn has_count(self, number: u64) -> bool {
        let is_argument = |operand: &Operand| match operand {
            Operand::Plain(Argument::Bytes(bytes)) if bytes.len() <= size_of::<u64>() => {
                bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)) == number
            }
            _ => false,
        };
        let global = &self.range.global[..self.range.dimensions as usize];
        global.contains(&number)
            || global.iter().product::<u64>() == number
            || self.operands.iter().any(is_argument)
    }

    fn layout_mismatch(self, parameter: &KernelParameter, view: &View) -> Option<String> {
        let ty = layout::pointee(self.module(), parameter)?;
        layout::mismatch(self.module(), ty, view.usable_size() as u64, |count| self.has_count(count))
    }
}

fn footprint_of<'f>(footprints: &'f [Footprint], view: &View) -> Option<&'f Footprint> {
    let allocation = view.storage.allocation();
    footprints.iter().find(|footprint| Arc::ptr_eq(&footprint.allocation, &allocation))
}

/// Says so if a kernel has followed a pointer into the host's own memory.
fn explain_host_address(finding: &mut Finding) {
    let Detail::OutOfBounds { access, object, bounds } = &mut finding.detail else { return };
    // Every other buffer has the key of its memory object.
    let is_unreachable =
        |object: &mut clscope_findings::Object| object.kind == ObjectKind::Buffer && object.id.is_none();
    if let Some(argument) = object.take_if(is_unreachable) {
        *bounds = Bounds::Wild;
        finding.notes.push(format!("the argument `{}` points into no SVM or USM allocation", argument.name));
    }
    let address = access.address as usize;
    if *bounds == Bounds::Wild && ends_are_readable(&(address..address.saturating_add(1))) {
        finding.notes.push(
            "the address is in the host's own memory, such as a vector, a local variable or `this`, which a device \
             cannot reach; use SVM or USM, as from `sycl::malloc_shared`"
                .to_owned(),
        );
    }
}

/// Collects what the host has changed in the parts of `view` that the launch comes to touch.
fn watch_for_changes(view: &View) -> Changes {
    let (changes, view) = (Changes::default(), view.clone());
    let found = changes.clone();
    view.storage.allocation().watch(move |_, part| {
        let start = view.storage.address();
        let part = intersection(&(start + part.start..start + part.end), &view.addresses);
        if !part.is_empty() {
            found.lock().extend_from_slice(ownership::changes(&view, &part).as_slice());
        }
    });
    changes
}

impl<'a> LaunchMemory<'a> {
    /// Checks the arguments' memory before the launch starts.
    pub fn new(given: Given<'a>, origin: &'a Origin) -> Self {
        allowance::earn(given.range.global.iter().product());
        let follows_pointers = given.executable.loaded.follows_pointers(given.kernel);
        let mut needs_footprints = follows_pointers && !arena::used_chunks().is_empty();
        let (mut changed, mut of_interest, mut deferred) = (Vec::new(), SmallVec::new(), SmallVec::new());
        let parameters = &given.module().kernels[given.kernel].parameters;
        for (index, operand) in given.operands.iter().enumerate() {
            let Some(view) = operand.view() else { continue };
            view.storage.note_use();
            view.storage.begin_launch();
            let is_exposed = view.storage.is_exposed();
            if is_exposed {
                let parts = allowance::afford(&view.addresses);
                if parts.as_slice().len() > 1 {
                    needs_footprints = true;
                    deferred.push((index, watch_for_changes(view)));
                }
                let changes = |part| ownership::changes(view, part).as_slice().to_vec();
                let changes: Ranges = parts.as_slice().iter().flat_map(changes).collect();
                needs_footprints |= view.storage.is_lent() && sanitizer::is_present();
                match changes.as_slice().first() {
                    Some(_) if view.storage.is_lent() => {
                        needs_footprints = true;
                        changed.push((view, changes));
                    }
                    Some(run) => origin.blame(ownership::stray_write(view, run.start, None)).send(),
                    None => {}
                }
            }
            if is_exposed
                || layout::pointee(given.module(), &parameters[index]).is_some_and(layout::may_have_padding)
            {
                of_interest.push((index, view));
            }
        }
        Self {
            given,
            origin,
            of_interest,
            changed,
            deferred,
            follows_pointers,
            needs_footprints,
            overrun: Mutex::default(),
        }
    }

    /// Whether [`Self::finish`] has to know which bytes the launch touched.
    pub fn needs_footprints(&self) -> bool {
        self.needs_footprints
    }

    fn may_write(&self, index: usize) -> bool {
        // A debugger can write anywhere.
        self.follows_pointers
            || self.given.executable.loaded.may_write(self.given.kernel, index)
            || tools::touch_memory()
    }

    /// Checks an SVM block that a pointer has led the launch to for the first time.
    pub fn reach(&self, block: &View) {
        if !self.given.has_storage_of(block) {
            block.storage.begin_launch();
            ownership::before_read(block, &block.whole(), self.origin);
        }
    }

    /// Adds to the finding of an overrun what the host has to do with it.
    pub fn explain(&self, finding: &mut Finding) {
        explain_host_address(finding);
        let Detail::OutOfBounds { object: Some(object), .. } = &finding.detail else { return };
        let is_at_fault = |(_, parameter, view): &(_, &KernelParameter, &View)| {
            object.id == Some(view.label.key()) && parameter.name == object.name
        };
        let Some((_, parameter, view)) = self.given.memory().find(is_at_fault) else { return };
        finding.notes.extend(view.pool_note());
        if let Some(mismatch) = self.given.layout_mismatch(parameter, view) {
            finding.notes.push(mismatch);
            self.overrun.lock().push(view.label.key());
        }
    }

    /// Checks what the launch did to its arguments and to the SVM blocks that it has `reached`. `footprints` is
    /// absent if the launch did not note them.
    pub fn finish<'v>(&self, footprints: Option<&[Footprint]>, reached: impl Iterator<Item = &'v View>) {
        for &(index, view) in &self.of_interest {
            let (parameter, may_write) =
                (&self.given.module().kernels[self.given.kernel].parameters[index], self.may_write(index));
            if view.storage.is_exposed() {
                view.storage.allocation().unwatch();
                let deferred = self.deferred.iter().find(|it| it.0 == index).zip(footprints);
                if let Some(((_, changes), footprints)) = deferred {
                    self.judge_touched(view, &changes.lock(), footprint_of(footprints, view));
                }
                self.take_back(view, may_write && deferred.is_none(), footprints);
            }
            if let Some(ty) = layout::pointee(self.given.module(), parameter)
                && layout::may_have_padding(ty)
                && host_rules::are_checked()
            {
                self.check_layout(parameter, view, ty.size);
                let window = view.window();
                if may_write && !view.storage.allocation().is_surely_defined(window.start, window.len()) {
                    let padding = ty.padding(&self.given.module().data_types, MAX_GAPS).unwrap_or_default();
                    let start = self.given.operands[index].address().unwrap_or(view.addresses.start);
                    *view.storage.records.lock() =
                        Some(Records { start, size: ty.size as usize, padding: padding.into() });
                }
            }
        }
        self.given.memory().for_each(|(.., view)| view.storage.end_launch());
        for block in reached {
            block.storage.end_launch();
            block.storage.note_use();
            ownership::after_write(block, &block.addresses);
            if footprints.is_some_and(|footprints| footprint_of(footprints, block).is_some()) {
                self.check_declared(block);
            }
        }
    }

    /// Reports the host's `changes` to a large argument that the launch has read, and records what it has written.
    fn judge_touched(&self, view: &View, changes: &[Range<usize>], footprint: Option<&Footprint>) {
        let Some(footprint) = footprint else { return };
        self.blame_first_read(view, changes, footprint);
        let start = view.storage.address();
        for run in footprint.written.ranges().chain(footprint.atomic_written.ranges()) {
            ownership::after_write(view, &(start + run.start..start + run.end));
        }
    }

    fn blame_first_read(&self, view: &View, changes: &[Range<usize>], footprint: &Footprint) {
        let (storage, reads) =
            (&view.storage, [&footprint.read, &footprint.atomic_read, &footprint.atomic_written]);
        let mut pairs = reads.into_iter().flat_map(|set| changes.iter().map(move |run| (set, run)));
        if let Some(read) = pairs.find_map(|(set, run)| set.overlap_with_range(storage.offsets(run))) {
            self.origin.blame(ownership::stray_write(view, storage.address() + read.start, None)).send();
        }
    }

    /// Records the bytes that the launch may have written, once the host's changes to them have been judged.
    fn take_back(&self, view: &View, may_write: bool, footprints: Option<&[Footprint]>) {
        let storage = &view.storage;
        if !self.needs_footprints {
            if may_write {
                ownership::after_write(view, &view.addresses);
            }
            return;
        }
        let footprint = footprints.and_then(|footprints| footprint_of(footprints, view));
        let changes = self.changed.iter().find(|(changed, _)| Arc::ptr_eq(&changed.label, &view.label));
        let written =
            footprint.into_iter().flat_map(|it| it.written.ranges().chain(it.atomic_written.ranges()));
        let written = written.map(|run| storage.address() + run.start..storage.address() + run.end);
        if let (Some((_, changes)), Some(_)) = (changes, footprints) {
            footprint.inspect(|footprint| self.blame_first_read(view, changes.as_slice(), footprint));
            written.for_each(|run| ownership::after_write(view, &run));
        } else if may_write {
            ownership::after_write(view, &view.addresses);
            if storage.is_lent() && sanitizer::is_present() {
                // On a device with memory of its own, the host's array does not have these results.
                written.for_each(sanitizer::forbid);
            }
        }
    }

    fn check_layout(&self, parameter: &KernelParameter, view: &View, element_size: u64) {
        if !(view.usable_size() as u64).is_multiple_of(element_size)
            && !self.overrun.lock().contains(&view.label.key())
            && let Some(remedy) = self.given.layout_mismatch(parameter, view)
        {
            let KernelParameter { type_name, name, .. } = parameter;
            let what = format!("the host seems to lay out the elements of `{type_name} {name}` differently");
            self.origin.report(Detail::Suspicious { what, remedy }).about(Some(&view.label)).send();
        }
    }

    fn check_declared(&self, block: &View) {
        let is_declared = self.given.declared_svm.is_some_and(|declared| declared.includes(&block.label));
        if !is_declared
            && !self.given.has_storage_of(block)
            && !block.storage.is_freed()
            && host_rules::are_checked()
        {
            let is_usm = matches!(block.label.memory, Some((ObjectKind::Usm(_), _)));
            let fault = if is_usm { HostFault::UndeclaredUsm } else { HostFault::UndeclaredSvm };
            let detail = host_rules::detail(fault, &block.label);
            self.origin.report(detail).about(Some(&block.label)).send();
        }
    }
}
