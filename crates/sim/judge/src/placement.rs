//! Tells whether a value depends on the addresses of the launch's buffers, which each device chooses for itself.
//!
//! A kernel may seed a generator with a pointer, or take another path if a buffer happens to be aligned to a page. Its
//! results then differ between correct devices, so the driver must not be blamed.

use std::ops::Range;
use std::sync::Arc;

use clscope_engine::{Allocation, Argument, Binding, HostWrites};
use clscope_findings::ObjectKind;
use clscope_ir::{CastOp, Module, Op};

use crate::case::Runner;

/// In the first placement every buffer is aligned to this. In the others each lies at its own distance from that.
const ALIGNMENT: usize = 1 << 16;
const PLACEMENTS: usize = 4;

/// The copies of a launch's buffers at other addresses.
struct Placement(Vec<Moved>);

struct Moved {
    original: Arc<Allocation>,
    copy: Arc<Allocation>,
    /// Where in the copy the original's bytes start.
    shift: usize,
}

/// Whether some `bytes` of the object at `position` come out differently when the buffers lie elsewhere.
pub fn decides(runner: &mut Runner<'_>, position: usize, bytes: Range<usize>) -> bool {
    if !can_see_addresses(runner.program.module()) || !runner.run(runner.program, runner.options) {
        return false;
    }
    let read = |Binding { allocation, window, .. }: &Binding| {
        let mut value = vec![0; bytes.len()];
        allocation.read(window.start + bytes.start, &mut value);
        value
    };
    let object = &runner.case.memories[position].binding;
    let in_place = read(object);
    (0..PLACEMENTS).any(|number| {
        Placement::new(runner, number).is_some_and(|placement| {
            let arguments: Vec<_> = runner.case.arguments.iter().map(|it| placement.argument(it)).collect();
            runner.run_on(&arguments) && read(&placement.binding(object)) != in_place
        })
    })
}

fn can_see_addresses(module: &Module) -> bool {
    let mut instructions = module.functions.items().iter().flat_map(|function| function.instructions());
    instructions.any(|instruction| matches!(instruction.op, Op::Cast(CastOp::PointerToInt, _)))
}

impl Placement {
    /// Copies the launch's inputs, unless memory runs out. SVM stays, since it has the device's addresses already.
    fn new(runner: &mut Runner<'_>, number: usize) -> Option<Self> {
        runner.restore();
        let objects = runner.case.memories.iter().map(|memory| &memory.binding);
        let moved =
            objects.filter(|object| object.kind != ObjectKind::Svm).enumerate().map(|(rank, object)| {
                let original = object.allocation.clone();
                let shift = number * (2 * rank + 1) * Allocation::ALIGNMENT % ALIGNMENT;
                let copy = Allocation::owned(shift + original.size(), ALIGNMENT, HostWrites::Seen).ok()?;
                copy.copy_from(shift, &original, 0, original.size());
                Some(Moved { original, copy, shift })
            });
        moved.collect::<Option<_>>().map(Self)
    }

    fn binding(&self, binding: &Binding) -> Binding {
        let Some(Moved { copy, shift, .. }) =
            self.0.iter().find(|moved| Arc::ptr_eq(&moved.original, &binding.allocation))
        else {
            return binding.clone();
        };
        let window = binding.window.start + shift..binding.window.end + shift;
        Binding { allocation: copy.clone(), window, mappings: Vec::new(), ..binding.clone() }
    }

    fn argument(&self, argument: &Argument) -> Argument {
        match argument {
            Argument::Buffer(binding) => Argument::Buffer(self.binding(binding)),
            Argument::Pointer(binding, offset) => Argument::Pointer(self.binding(binding), *offset),
            Argument::Image(binding, shape) => Argument::Image(self.binding(binding), *shape),
            Argument::Bytes(_) | Argument::Null | Argument::Local(_) | Argument::Sampler(_) => {
                argument.clone()
            }
        }
    }
}
