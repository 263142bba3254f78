//! Checks the types of a function's constants, operations and terminators.

use super::{Check, location, require};
use crate::{
    AddressSpace, ArgType, BinaryOp, Block, CastOp, Constant, Function, Handle, Instruction, Module, Op,
    Scalar, Storage, Terminator, Type, Value, ValueId, Variable,
};

const BOOL: Type = Type::scalar(Scalar::Bool);
const I8: Type = Type::scalar(Scalar::I8);
const I64: Type = Type::scalar(Scalar::I64);

pub(super) fn check(module: &Module, handle: Handle<Function>) -> Result<(), String> {
    let function = &module.functions[handle];
    let checker = Checker { module, function, handle };
    location(module, function.location)?;
    let in_frame = |&variable| checker.storage(variable).is_some_and(|storage| storage != Storage::Promoted);
    require(function.variables.iter().all(in_frame), "bad variable in the frame")?;
    function.values.items().iter().try_for_each(|value| checker.value(value))?;
    for block in function.blocks.items() {
        checker.block_ends(block)?;
        for instruction in &block.instructions {
            location(module, instruction.location)?;
            if !checker.accepts(instruction) {
                return Err(format!(
                    "line {}: wrong types in {:?}",
                    instruction.location.line, instruction.op
                ));
            }
        }
    }
    Ok(())
}

/// Whether the types of one instruction suit its operation, for a reader that checks its input as it goes. A call of
/// one of the module's functions passes, since the callee may not have been written yet.
pub fn is_well_typed(module: &Module, function: &Function, instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Call(..))
        || Checker { module, function, handle: Handle::new(0) }.accepts(instruction)
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    handle: Handle<Function>,
}

impl Checker<'_> {
    fn accepts(&self, instruction: &Instruction) -> bool {
        match instruction.result {
            Some(result) => self.gives(&instruction.op, self.ty(result)),
            None => self.gives_nothing(&instruction.op),
        }
    }

    fn ty(&self, value: ValueId) -> Type {
        self.function.type_of(value)
    }

    fn is_index(&self, value: ValueId) -> bool {
        self.ty(value).width == 1 && is_number(self.ty(value).scalar)
    }

    fn is_pointer(&self, value: ValueId) -> bool {
        self.ty(value).scalar.is_pointer()
    }

    /// The storage of a private variable.
    fn storage(&self, variable: Handle<Variable>) -> Option<Storage> {
        self.module.variables.get(variable).filter(|v| v.space == AddressSpace::Private).map(|v| v.storage)
    }

    fn value(&self, Value { ty, constant }: &Value) -> Check {
        require(Type::allows_width(ty.scalar, ty.width.into()), "bad vector type")?;
        let fits = |bits: &u64| 64 - bits.leading_zeros() <= ty.scalar.bits();
        let sound = match constant {
            None | Some(Constant::Undefined(None)) => true,
            Some(Constant::Undefined(Some(variable))) => self.module.variables.get(*variable).is_some(),
            Some(Constant::Bits(bits)) => fits(bits),
            Some(Constant::Vector(parts)) => parts.len() == usize::from(ty.width) && parts.iter().all(fits),
            Some(Constant::Address(variable, _)) => self
                .module
                .variables
                .get(*variable)
                .is_some_and(|v| v.storage != Storage::Promoted && ty.space() == Some(v.space)),
        };
        require(sound, "bad constant")
    }

    fn block_ends(&self, block: &Block) -> Check {
        for phi in &block.phis {
            require(
                phi.incoming.iter().all(|input| self.ty(input.1) == self.ty(phi.result)),
                "a phi mixes types",
            )?;
        }
        location(self.module, block.terminator_location)?;
        let sound = match &block.terminator {
            Terminator::Branch { condition, .. } => self.ty(*condition) == BOOL,
            Terminator::Switch { value, .. } => self.is_index(*value),
            Terminator::Return(value) => value.map(|value| self.ty(value)) == self.function.result,
            Terminator::Jump(_) | Terminator::Unreachable => true,
        };
        require(sound, "wrong type in a terminator")
    }

    fn gives(&self, op: &Op, result: Type) -> bool {
        let same = |value: &ValueId| self.ty(*value) == result;
        let bools = Type { scalar: Scalar::Bool, width: result.width };
        let compares = |a: &ValueId, b: &ValueId, accepts: fn(Scalar) -> bool| {
            let ty = self.ty(*a);
            ty == self.ty(*b) && accepts(ty.scalar) && ty.width == result.width && result == bools
        };
        match op {
            Op::Binary { op, left, right, .. } => same(left) && same(right) && takes(*op, result.scalar),
            Op::Negate(value) => same(value) && result.scalar.is_float(),
            Op::MulAdd(values) => values.iter().all(same) && result.scalar.is_float(),
            Op::CompareInt(_, a, b) => compares(a, b, |scalar| !scalar.is_float()),
            Op::CompareFloat(_, a, b) => compares(a, b, Scalar::is_float),
            Op::Cast(cast, value) => converts(*cast, self.ty(*value), result),
            Op::Select { condition, then, otherwise } => {
                same(then) && same(otherwise) && [BOOL, bools].contains(&self.ty(*condition))
            }
            Op::Compose(parts) => {
                parts.len() == usize::from(result.width)
                    && !result.scalar.is_pointer()
                    && parts
                        .iter()
                        .all(|c| self.ty(c.value).scalar == result.scalar && c.index < self.ty(c.value).width)
            }
            Op::Extract { vector, index } => {
                let ty = self.ty(*vector);
                ty.width > 1 && result == Type::scalar(ty.scalar) && self.is_index(*index)
            }
            Op::Insert { vector, index, value } => {
                let fits = result.width > 1 && self.ty(*value) == Type::scalar(result.scalar);
                fits && same(vector) && self.is_index(*index)
            }
            Op::Poison => true,
            Op::Offset { base, index, .. } => {
                same(base) && self.is_pointer(*base) && index.is_none_or(|(index, _)| self.is_index(index))
            }
            Op::Confine { pointer, member, .. } => {
                same(pointer)
                    && self.is_pointer(*pointer)
                    && member.is_none_or(|(start, _)| self.is_pointer(start))
            }
            Op::CheckIndex { pointer, index, .. } => {
                same(pointer) && self.is_pointer(*pointer) && self.is_index(*index)
            }
            Op::Load { pointer, align, .. } => self.accesses(*pointer, result, *align),
            _ => self.calls(op, Some(result)),
        }
    }

    fn gives_nothing(&self, op: &Op) -> bool {
        match op {
            Op::Store { pointer, value, align, .. } => self.accesses(*pointer, self.ty(*value), *align),
            Op::Copy { to, from, size, align, .. } => {
                self.accesses(*to, I8, *align) && self.is_pointer(*from) && self.ty(*size) == I64
            }
            Op::Fill { to, byte, size } => {
                self.is_pointer(*to) && self.ty(*byte) == I8 && self.ty(*size) == I64
            }
            Op::LifetimeStart(variable) | Op::LifetimeEnd(variable) => {
                self.storage(*variable) == Some(Storage::Scoped)
            }
            Op::Assign(variable, _) => self.storage(*variable) == Some(Storage::Promoted),
            _ => self.calls(op, None),
        }
    }

    fn accesses(&self, pointer: ValueId, ty: Type, align: u32) -> bool {
        self.is_pointer(pointer) && ty.scalar != Scalar::Bool && align.is_power_of_two()
    }

    fn calls(&self, op: &Op, result: Option<Type>) -> bool {
        match op {
            Op::Call(callee, arguments) if *callee < self.handle => {
                let callee = &self.module.functions[*callee];
                let expected = callee.parameters.iter().map(|&parameter| callee.type_of(parameter));
                callee.result == result && expected.eq(arguments.iter().map(|&argument| self.ty(argument)))
            }
            Op::CallBuiltin(callee, arguments) => self.module.builtins.get(*callee).is_some_and(|callee| {
                let declared = if callee.name == "printf" { callee.parameters.len() } else { usize::MAX };
                let given = arguments.iter().take(declared).map(|&argument| Some(self.ty(argument)));
                callee.result == result && callee.parameters.iter().map(ArgType::passed_as).eq(given)
            }),
            _ => false,
        }
    }
}

/// An integer other than `Bool`.
fn is_number(scalar: Scalar) -> bool {
    scalar.is_integer() && scalar != Scalar::Bool
}

fn takes(op: BinaryOp, scalar: Scalar) -> bool {
    match op {
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => scalar.is_integer(),
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv => scalar.is_float(),
        _ => is_number(scalar),
    }
}

fn converts(cast: CastOp, from: Type, to: Type) -> bool {
    let (a, b) = (from.scalar, to.scalar);
    let scalars_suit = match cast {
        CastOp::Bitcast => {
            return from.size() == to.size() && [a, b].into_iter().all(|s| is_number(s) || s.is_float());
        }
        CastOp::Truncate => a.is_integer() && b.is_integer() && a.bits() > b.bits(),
        CastOp::ZeroExtend | CastOp::SignExtend => a.is_integer() && b.is_integer() && a.bits() < b.bits(),
        CastOp::FloatResize => a.is_float() && b.is_float() && a != b,
        CastOp::FloatToSigned | CastOp::FloatToUnsigned => a.is_float() && is_number(b),
        CastOp::SignedToFloat | CastOp::UnsignedToFloat => is_number(a) && b.is_float(),
        CastOp::PointerToInt => a.is_pointer() && b == Scalar::I64,
        CastOp::IntToPointer => a == Scalar::I64 && b.is_pointer(),
        CastOp::AddressSpace => a.is_pointer() && b.is_pointer(),
    };
    scalars_suit && from.width == to.width
}
