//! The atomic functions of OpenCL 1.x and of C11.

use clscope_builtins::{Elementwise, Scalar, Shape};
use clscope_ir::builtin::{Atomic, Common, Operation};
use clscope_ir::{AddressSpace, ArgType, BinaryOp, IntPredicate};

use super::call::{Call, Expanded, NoOverload, require};
use super::synchronization::note_forms;
use crate::prepare::builder::Builder;
use crate::prepare::code::{
    ArgumentRule, AtomicAction, AtomicOp, Family, Fenced, MemoryOrder, MemoryScope, Op, Synchronizer, Tag,
    Transfer,
};
use crate::prepare::draft::{Class, Operand, Slot};
use crate::prepare::opcode::{Opcode, WordFunction};
use crate::prepare::{bind, guards, values};

pub(super) fn expand(builder: &mut Builder, call: Call, function: Atomic) -> Expanded {
    let Some(ArgType::Pointer(_, pointee)) = call.builtin.parameters.first() else { return Err(NoOverload) };
    let (ArgType::Number(numeric, 1) | ArgType::Atomic(numeric)) = **pointee else { return Err(NoOverload) };
    let scalar = Scalar::of(numeric).filter(|scalar| scalar.bits() >= 16).ok_or(NoOverload)?;
    let (value_count, order_count) = match function {
        Atomic::Inc | Atomic::Dec | Atomic::Load | Atomic::FlagTestAndSet | Atomic::FlagClear => (0, 1),
        Atomic::Cmpxchg | Atomic::CompareExchange => (2, 2),
        _ => (1, 1),
    };
    let (values, semantics) = call.arguments[1..].split_at_checked(value_count).ok_or(NoOverload)?;

    // clang's own atomic built-ins work on plain types too, and come with an order.
    let (family, default_order) = match (&**pointee, semantics) {
        (ArgType::Number(..), []) => (Family::Legacy, MemoryOrder::Relaxed as u64),
        _ => (Family::C11, MemoryOrder::SeqCst as u64),
    };
    let mut given = |index: usize, default: u64| match semantics.get(index) {
        Some(argument) => call.defined(builder, argument).slots[0],
        None => builder.number(default),
    };
    let (order, failure_order) = (given(0, default_order), given(order_count - 1, default_order));
    let scope = given(order_count, MemoryScope::Device.bits());
    let mut guard =
        |rule, arguments: &[Slot]| guards::arguments(builder, &call.builtin.name, rule, arguments);
    match function {
        Atomic::Load => guard(ArgumentRule::LoadOrder, &[order]),
        Atomic::Store | Atomic::FlagClear => guard(ArgumentRule::StoreOrder, &[order]),
        _ => guard(ArgumentRule::Order, &[order]),
    }
    if order_count == 2 {
        guard(ArgumentRule::FailureOrder, &[failure_order, order]);
    }
    guard(ArgumentRule::AtomicScope, &[scope]);
    let access =
        Access { object: &call.arguments[0], size: numeric.size(), family, order, failure_order, scope };

    let [zero, one] = [0, 1].map(|bits| builder.constant(scalar.to_ir(), bits));
    let value = values.first().map_or(one, |value| value.slots[0]);
    let mut update = |opcode| {
        let is_sum = matches!(opcode, Opcode::Integer(BinaryOp::Add, ..));
        let action = if is_sum { AtomicAction::Add } else { AtomicAction::Update };
        let old = access.emit(builder, action(bind::bind(opcode)), value, zero);
        if let Opcode::Float(op, _) = opcode {
            builder.draft.atomic_sums.push((old, op));
        }
        old
    };
    let result = match function {
        Atomic::Add | Atomic::Inc => update(arithmetic(BinaryOp::Add, Some(BinaryOp::FAdd), scalar)?),
        Atomic::Sub | Atomic::Dec => update(arithmetic(BinaryOp::Sub, Some(BinaryOp::FSub), scalar)?),
        Atomic::And => update(arithmetic(BinaryOp::And, None, scalar)?),
        Atomic::Or => update(arithmetic(BinaryOp::Or, None, scalar)?),
        Atomic::Xor => update(arithmetic(BinaryOp::Xor, None, scalar)?),
        Atomic::Min => update(extreme(Common::Min, scalar)?),
        Atomic::Max => update(extreme(Common::Max, scalar)?),
        Atomic::IncBelow | Atomic::DecBelow if scalar.bits() != 32 => return Err(NoOverload),
        Atomic::IncBelow => update(Opcode::Word(WordFunction::IncrementBelow)),
        Atomic::DecBelow => update(Opcode::Word(WordFunction::DecrementBelow)),
        Atomic::Init => {
            builder.store(access.object, &values[0], access.size);
            return Ok(None);
        }
        Atomic::Load => access.emit(builder, AtomicAction::Load, zero, zero),
        Atomic::Store => access.emit(builder, AtomicAction::Store, value, zero),
        Atomic::FlagClear => access.emit(builder, AtomicAction::Store, zero, zero),
        Atomic::Exchange => access.emit(builder, AtomicAction::Exchange, value, zero),
        Atomic::FlagTestAndSet => {
            let old = access.emit(builder, AtomicAction::Exchange, one, zero);
            values::compare(builder, IntPredicate::Ne, scalar.bits(), [old, zero])
        }
        Atomic::Cmpxchg => access.emit(builder, AtomicAction::CompareExchange, values[1].slots[0], value),
        Atomic::CompareExchange => {
            require(values[0].ty.scalar.is_pointer())?;
            access.compare_exchange(builder, &values[0], &values[1])
        }
    };
    Ok(call.builtin.result.map(|ty| Operand::new(ty.scalar, [result])))
}

/// The operator for integers or for floats. Atomics wrap without a fault.
fn arithmetic(integers: BinaryOp, floats: Option<BinaryOp>, scalar: Scalar) -> Result<Opcode, NoOverload> {
    match scalar {
        Scalar::Int(integer) => Ok(Opcode::wrapping(integers, integer.bits)),
        Scalar::Float(_) => Ok(Opcode::Float(floats.ok_or(NoOverload)?, scalar.to_ir())),
    }
}

/// `min` or `max`.
fn extreme(function: Common, scalar: Scalar) -> Result<Opcode, NoOverload> {
    let function = Elementwise::new(Operation::Common(function).into(), &[scalar; 2], Shape::Scalar);
    function.map(Opcode::Builtin).ok_or(NoOverload)
}

/// The object of an atomic function, and how the function is ordered.
struct Access<'a> {
    object: &'a Operand,
    size: u32,
    family: Family,
    order: Slot,
    failure_order: Slot,
    scope: Slot,
}

impl Access<'_> {
    /// Emits the atomic, and gives the object's old value.
    fn emit(&self, builder: &mut Builder, action: AtomicAction, value: Slot, comparand: Slot) -> Slot {
        let Self { object, size, family, order, failure_order, scope } = *self;
        let memories: &[Fenced] = match object.space() {
            AddressSpace::Local => &[Fenced::Local],
            AddressSpace::Generic => &[Fenced::Local, Fenced::Global],
            _ => &[Fenced::Global],
        };
        for &memory in memories {
            let flags = builder.number(memory as u64);
            for order in [order, failure_order] {
                note_forms(builder, Synchronizer::Atomic(family), [flags, order, scope]);
            }
        }
        builder.draft.effects.has_atomics = true;
        builder.draft.effects.has_atomic_stores |= matches!(action, AtomicAction::Store);
        if !matches!(action, AtomicAction::Load) {
            builder.draft.written.push(object.tag());
        }
        let old = builder.slot(Class::of_bits(8 * size));
        let op = Op::Atomic(Box::new(AtomicOp { action, size, space: object.space(), family }));
        builder.push(
            op,
            &[old],
            &[object.address(), object.tag(), value, comparand, order, failure_order, scope],
        );
        old
    }

    /// The C11 form, which takes a pointer to the comparand and writes there only if it fails.
    fn compare_exchange(&self, builder: &mut Builder, expected: &Operand, desired: &Operand) -> Slot {
        let comparand =
            builder.load(expected, Transfer::new(desired.ty, expected.space(), self.size)).slots[0];
        let old = self.emit(builder, AtomicAction::CompareExchange, desired.slots[0], comparand);
        let succeeded = values::compare(builder, IntPredicate::Eq, 8 * self.size, [old, comparand]);
        let refused = builder.tag(Tag::Refused);
        let tag = values::choose(builder, succeeded, refused, expected.tag(), 32);
        let on_failure = Operand::pointer(expected.ty, expected.address(), tag);
        builder.store(&on_failure, &Operand::new(desired.ty.scalar, [old]), self.size);
        succeeded
    }
}
