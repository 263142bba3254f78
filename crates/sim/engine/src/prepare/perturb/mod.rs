//! Makes a draft compute as some other conforming device might, by adding the errors that the specification permits.
//!
//! `bounds` says how far each function may be off, and `noise` has the steps that add such an error. An error is a
//! hash of the seed and the operands, so a run can be repeated on any number of threads, and a function gives the
//! same result whenever it has the same operands, as it does on a device.
//!
//! Sums and products are correctly rounded, so they change only where a compiler may fuse or regroup them. `copies`
//! finds those places. `images` does the same for filters and for the conversions of channels.

mod arithmetic;
mod bounds;
mod copies;
mod images;
mod noise;
mod stores;

use clscope_builtins::image::ImageDesc;
use clscope_ir::FloatMode;
use smallvec::smallvec;

pub use self::noise::{Errors, Signs};
pub(crate) use self::stores::StoreSites;
pub(super) use self::stores::number_stores;
pub use self::stores::{Atomics, GlobalAtomics, Store};
use super::code::{Op, SiteId};
use super::draft::{Action, Class, Draft, Slot, SlotInfo, Step};
use super::subnormals::{self, Subnormals};
use crate::lanes::op::LaneOp;

/// One of the ways in which a device may compute a kernel. Multiplications are never fused with additions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Perturbation {
    /// Chooses the errors.
    pub seed: u64,
    /// How large they are.
    pub errors: Errors,
    /// What becomes of subnormal values wherever a device may flush them.
    pub subnormals: Subnormals,
    /// Whether it may flush those of `float`, whatever the program's own device and options say.
    pub may_flush: bool,
}

/// What a perturbation must know of the launch.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    /// What the device does with subnormal `float` values.
    pub device: Subnormals,
    /// For each argument, its shape if it is an image.
    pub images: &'a [Option<ImageDesc>],
}

/// Perturbs a draft, and returns whether it has any step that devices may compute differently.
pub(super) fn apply(draft: &mut Draft, perturbation: Perturbation, setting: Setting<'_>) -> bool {
    let may_flush = perturbation.may_flush
        || setting.device == Subnormals::Flushed
        || draft
            .steps()
            .any(|step| matches!(step.action, Action::Compute(it) if permits_flush(it.float_mode)));
    let slots = draft.slots.len();
    arithmetic::unfuse(draft);
    let copies = copies::Copies::new(draft);
    arithmetic::perturb(draft, &copies, perturbation);
    images::perturb(draft, &copies, perturbation, setting.images);
    if may_flush && perturbation.subnormals == Subnormals::Flushed {
        subnormals::flush(draft);
    }
    draft.slots.len() > slots
        || (setting.device, perturbation.subnormals) == (Subnormals::Flushed, Subnormals::Kept)
}

/// Drivers take the unsafe optimizations to include flushing.
fn permits_flush(mode: FloatMode) -> bool {
    mode.intersects(FloatMode::FLUSH_SUBNORMALS | FloatMode::APPROXIMATE_FUNCTIONS)
}

/// Adds steps around one step of a draft.
struct Editor<'a> {
    slots: &'a mut Vec<SlotInfo>,
    site: SiteId,
    before: Vec<Step>,
    after: Vec<Step>,
}

impl Editor<'_> {
    fn slot(&mut self, bits: u32) -> Slot {
        self.slots.push(SlotInfo { class: Class::of_bits(bits), input: None, extends: None });
        Slot::new(self.slots.len() - 1)
    }

    fn step(&self, op: LaneOp, output: Slot, inputs: &[Slot]) -> Step {
        Step {
            action: Action::Run(Op::Apply(op)),
            site: self.site,
            outputs: smallvec![output],
            inputs: inputs.into(),
        }
    }

    /// Passes an input of the step through `op`, which takes it and then `others`.
    fn change_input(&mut self, input: &mut Slot, op: LaneOp, others: &[Slot]) {
        let raw = std::mem::replace(input, self.slot(op.result_bits()));
        self.before.push(self.step(op, *input, &[&[raw], others].concat()));
    }

    /// Passes an output of the step through `op`, which takes it and then `others`. Of several changes to one
    /// output, the one that is made last runs first.
    fn change_output(&mut self, output: &mut Slot, op: LaneOp, others: &[Slot]) {
        let changed = std::mem::replace(output, self.slot(op.result_bits()));
        self.after.insert(0, self.step(op, changed, &[&[*output], others].concat()));
    }
}

/// Lets `edit` change each step of a draft, and add steps around it.
fn edit_steps(draft: &mut Draft, mut edit: impl FnMut(&mut Editor<'_>, &mut Step)) {
    let Draft { slots, routines, .. } = draft;
    for routine in routines {
        // A group operation is alone in its block, so the steps around it go to the blocks before and after.
        let mut carried = Vec::new();
        for index in 0..routine.blocks.len() {
            let mut steps = std::mem::take(&mut carried);
            for mut step in std::mem::take(&mut routine.blocks[index].steps) {
                let mut editor = Editor { slots, site: step.site, before: Vec::new(), after: Vec::new() };
                edit(&mut editor, &mut step);
                if let Some(Op::Group(_)) = step.op() {
                    routine.blocks[index - 1].steps.extend(editor.before);
                    carried = editor.after;
                    steps.push(step);
                } else {
                    steps.extend(editor.before.into_iter().chain([step]).chain(editor.after));
                }
            }
            routine.blocks[index].steps = steps;
        }
    }
}
