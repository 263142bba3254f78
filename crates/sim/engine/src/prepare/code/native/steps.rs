//! Translates the steps of a scalar loop into one function for Cranelift.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, AbiParam, Block, Function, InstBuilder, MemFlagsData, Signature};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};

use super::operations;
use crate::lanes::op::LaneOp;
use crate::prepare::code::block::BlockId;
use crate::prepare::code::scalar_loop::{Label, ScalarLoop, ScalarStep, Value};
use crate::prepare::opcode::Opcode;

/// It takes the values, the most back edges, and a function for loads with its first argument. The result has the
/// next block in its upper half, and the back edges taken in its lower half.
pub(super) type Entry = unsafe extern "C" fn(*mut u64, u64, LoadFunction, *mut c_void) -> u64;
pub(super) type LoadFunction = unsafe extern "C" fn(*mut c_void, u64, u64, u64, u64) -> Answer;

/// In place of the next block, this says that a step could not be taken.
pub(super) const STOPPED: BlockId = BlockId::MAX;

/// What a function gives back to the machine code, in two of the processor's registers.
#[repr(C)]
pub(super) struct Answer {
    value: u64,
    has_failed: u64,
}

impl Answer {
    /// A panic cannot pass through machine code, so it counts as a failure. The ordinary instructions then repeat the
    /// step, and panic where that is caught and reported.
    #[inline(always)]
    pub fn of(step: impl FnOnce() -> Option<u64>) -> Self {
        let value = catch_unwind(AssertUnwindSafe(step)).ok().flatten();
        Self { value: value.unwrap_or(0), has_failed: value.is_none().into() }
    }
}

/// Computes an operation that has no translation.
extern "C" fn compute(op: &LaneOp, a: u64, b: u64, c: u64) -> Answer {
    Answer::of(|| {
        let (value, is_fault) = op.checked(a, b, c);
        (!is_fault).then_some(value)
    })
}

struct Translator<'a> {
    builder: FunctionBuilder<'a>,
    config: TargetFrontendConfig,
    opcodes: &'a [Opcode],
    /// One for each position of a value.
    variables: Vec<Variable>,
    back_edges: Variable,
    /// One for each step.
    labels: Vec<Block>,
    /// It stores the values, and takes the next block as its parameter.
    leave: Block,
    stop: Block,
    most: ir::Value,
    load: [ir::Value; 2],
}

/// Makes `function` an [`Entry`] that runs the loop. It may be used only while `scalar` lives.
pub(super) fn translate(
    scalar: &ScalarLoop,
    opcodes: &[Opcode],
    function: &mut Function,
    config: TargetFrontendConfig,
) {
    function.signature = signature(config, 4, 1);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut context);
    let [start, leave, stop] = [(); 3].map(|()| builder.create_block());
    builder.append_block_params_for_function_params(start);
    builder.switch_to_block(start);
    let [values, most, load, load_argument] = [0, 1, 2, 3].map(|index| builder.block_params(start)[index]);
    let mut this = Translator {
        variables: scalar.registers.iter().map(|_| builder.declare_var(I64)).collect(),
        back_edges: builder.declare_var(I64),
        labels: scalar.steps.iter().map(|_| builder.create_block()).collect(),
        builder,
        config,
        opcodes,
        leave,
        stop,
        most,
        load: [load, load_argument],
    };
    for (position, &variable) in (0..).zip(&this.variables) {
        let value = this.builder.ins().load(I64, MemFlagsData::trusted(), values, 8 * position);
        this.builder.def_var(variable, value);
    }
    let zero = this.number(0);
    this.builder.def_var(this.back_edges, zero);
    this.jump(scalar.entry);

    for (label, step) in (0..).zip(&scalar.steps) {
        this.builder.switch_to_block(this.labels[usize::from(label)]);
        this.step(step, label + 1);
    }

    this.builder.switch_to_block(leave);
    let next = this.builder.append_block_param(leave, I64);
    for &position in &scalar.written {
        let value = this.value(position);
        this.builder.ins().store(MemFlagsData::trusted(), value, values, 8 * i32::from(position));
    }
    this.end(next);
    this.builder.switch_to_block(stop);
    this.builder.set_cold_block(stop);
    let next = this.number(u64::from(STOPPED) << 32);
    this.end(next);
    this.builder.seal_all_blocks();
    this.builder.finalize(config);
}

/// That of a C function whose parameters and results all have 64 bits.
fn signature(config: TargetFrontendConfig, parameters: usize, results: usize) -> Signature {
    let words = |count| vec![AbiParam::new(I64); count];
    Signature { params: words(parameters), returns: words(results), call_conv: config.default_call_conv }
}

impl Translator<'_> {
    fn step(&mut self, step: &ScalarStep, next: Label) {
        let (to, result, failure) = match *step {
            ScalarStep::Apply { ref op, to, from } => {
                let operands @ [a, b, c] = from.map(|position| self.value(position));
                let opcode = op.opcode_index().map(|index| self.opcodes[index]);
                match opcode.and_then(|opcode| operations::translate(&mut self.builder, opcode, operands)) {
                    Some((result, fault)) => (to, result, fault),
                    None => {
                        let function = self.number(compute as *const () as u64);
                        let op = self.number(std::ptr::from_ref(op) as u64);
                        let [result, fault] = self.call(function, &[op, a, b, c]);
                        (to, result, Some(fault))
                    }
                }
            }
            ScalarStep::Move { to, from } => (to, self.value(from), None),
            ScalarStep::Load { to, address, tag, size, align } => {
                let [function, argument] = self.load;
                let (size, align) = (self.number(size.into()), self.number(align.into()));
                let arguments = [argument, self.value(tag), self.value(address), size, align];
                let [result, failure] = self.call(function, &arguments);
                (to, result, Some(failure))
            }
            ScalarStep::CheckIndex { to, tag, index, length } => {
                let (index, length) = (self.value(index), self.number(length));
                let is_outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, length);
                (to, self.value(tag), Some(is_outside))
            }
            ScalarStep::Jump(label) => return self.jump(label),
            ScalarStep::Branch { condition, then, otherwise } => {
                let (condition, [then, otherwise]) =
                    (self.value(condition), [then, otherwise].map(|it| self.labels[usize::from(it)]));
                let condition = self.builder.ins().ireduce(I32, condition);
                self.builder.ins().brif(condition, then, &[], otherwise, &[]);
                return;
            }
            ScalarStep::Repeat(label, header) => {
                let (taken, one) = (self.builder.use_var(self.back_edges), self.number(1));
                let taken = self.builder.ins().iadd(taken, one);
                self.builder.def_var(self.back_edges, taken);
                let may_go_on = self.builder.ins().icmp(IntCC::NotEqual, taken, self.most);
                let header = self.number(u64::from(header) << 32);
                self.builder.ins().brif(
                    may_go_on,
                    self.labels[usize::from(label)],
                    &[],
                    self.leave,
                    &[header.into()],
                );
                return;
            }
            ScalarStep::Leave(block) => {
                let block = self.number(u64::from(block) << 32);
                self.builder.ins().jump(self.leave, &[block.into()]);
                return;
            }
        };
        self.builder.def_var(self.variables[usize::from(to)], result);
        match failure {
            Some(failure) => {
                _ = self.builder.ins().brif(failure, self.stop, &[], self.labels[usize::from(next)], &[])
            }
            None => self.jump(next),
        }
    }

    fn value(&mut self, position: Value) -> ir::Value {
        self.builder.use_var(self.variables[usize::from(position)])
    }

    fn number(&mut self, number: u64) -> ir::Value {
        self.builder.ins().iconst(I64, number.cast_signed())
    }

    fn jump(&mut self, label: Label) {
        self.builder.ins().jump(self.labels[usize::from(label)], &[]);
    }

    /// Calls a function that gives an [`Answer`].
    fn call(&mut self, function: ir::Value, arguments: &[ir::Value]) -> [ir::Value; 2] {
        let signature = self.builder.import_signature(signature(self.config, arguments.len(), 2));
        let call = self.builder.ins().call_indirect(signature, function, arguments);
        [0, 1].map(|index| self.builder.inst_results(call)[index])
    }

    /// Returns from the function. `next` has the next block in its upper half.
    fn end(&mut self, next: ir::Value) {
        let back_edges = self.builder.use_var(self.back_edges);
        let ending = self.builder.ins().bor(next, back_edges);
        self.builder.ins().return_(&[ending]);
    }
}
