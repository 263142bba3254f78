//! Instructions and terminators alike, as the steps that a work-item takes.

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use clscope_engine::observe::Position;
use clscope_ir::{
    BinaryOp, Block, CastOp, Constant, Function, Handle, Location, Module, Op, Terminator, Type, ValueId,
};

/// What stands at a [`Position`].
#[derive(Clone, Copy)]
pub struct Step<'m> {
    module: &'m Module,
    /// Where it stands.
    pub position: Position,
    /// The function that holds it.
    pub function: &'m Function,
    /// The block that holds it.
    pub block: &'m Block,
}

impl<'m> Step<'m> {
    /// The step at `position`.
    pub fn at(module: &'m Module, position: Position) -> Self {
        let function = &module.functions[position.function];
        Self { module, position, function, block: &function.blocks[position.block] }
    }

    /// Every step of a module, in order.
    pub fn all(module: &'m Module) -> impl Iterator<Item = Self> {
        module.functions.iter().flat_map(move |(function, body)| {
            body.blocks.iter().flat_map(move |(block, code)| {
                (0..=code.instructions.len())
                    .map(move |index| Self::at(module, Position { function, block, index }))
            })
        })
    }

    /// The module that holds it.
    pub(crate) fn module(&self) -> &'m Module {
        self.module
    }

    /// Its operation, unless it is a terminator.
    pub fn op(&self) -> Option<&'m Op> {
        self.block.instructions.get(self.position.index).map(|instruction| &instruction.op)
    }

    /// Its place in the source.
    pub fn location(&self) -> Location {
        let instruction = self.block.instructions.get(self.position.index);
        instruction.map_or(self.block.terminator_location, |instruction| instruction.location)
    }

    /// Whether it carries out something that the source says, and is not the compiler's book-keeping.
    pub fn is_code(&self) -> bool {
        let is_undefined =
            |value: ValueId| matches!(self.function.values[value].constant, Some(Constant::Undefined(_)));
        let is_bookkeeping = match self.op() {
            Some(Op::LifetimeStart(_) | Op::LifetimeEnd(_)) => true,
            Some(&Op::Assign(_, value)) => is_undefined(value),
            Some(_) => false,
            // An empty block that closes a loop can have the place of a `continue` that never ran.
            None => {
                let closes = |id| self.function.loops[id].last == self.position.block;
                matches!(self.block.terminator, Terminator::Jump(_))
                    && self.block.instructions.is_empty()
                    && self.block.innermost_loop.is_some_and(closes)
            }
        };
        !is_bookkeeping && self.location().line != 0
    }

    /// The type that it loads or stores, and the pointer's type.
    pub(crate) fn transfer(&self) -> Option<(Type, Type)> {
        let instruction = self.block.instructions.get(self.position.index)?;
        let (value, pointer) = match instruction.op {
            Op::Load { pointer, .. } => (instruction.result?, pointer),
            Op::Store { pointer, value, .. } => (value, pointer),
            _ => return None,
        };
        Some((self.function.type_of(value), self.function.type_of(pointer)))
    }

    /// The function that it calls, by its name in the source.
    pub(crate) fn callee(&self) -> Option<&'m str> {
        match *self.op()? {
            Op::Call(function, _) => Some(&self.module.functions[function].name),
            Op::CallBuiltin(builtin, _) => Some(&self.module.builtins[builtin].name),
            Op::MulAdd(_) => Some("llvm.fmuladd"),
            Op::Copy { .. } => Some("llvm.memcpy"),
            Op::Fill { .. } => Some("llvm.memset"),
            _ => None,
        }
    }

    /// Its name with that of its callee: `add`, `call barrier()`.
    pub(crate) fn name(&self) -> Option<Cow<'static, str>> {
        self.callee().map(|callee| format!("call {callee}()").into()).or(self.opcode().map(Cow::from))
    }

    /// What LLVM calls it, which is what Oclgrind's users know. None if a device would execute nothing.
    pub(crate) fn opcode(&self) -> Option<&'static str> {
        let Some(op) = self.op() else {
            return Some(match self.block.terminator {
                Terminator::Jump(_) | Terminator::Branch { .. } => "br",
                Terminator::Switch { .. } => "switch",
                Terminator::Return(_) => "ret",
                Terminator::Unreachable => "unreachable",
            });
        };
        Some(match op {
            Op::Binary { op, .. } => binary_opcode(*op),
            Op::Cast(op, _) => cast_opcode(*op),
            Op::Negate(_) => "fneg",
            Op::CompareInt(..) => "icmp",
            Op::CompareFloat(..) => "fcmp",
            Op::Select { .. } => "select",
            Op::Compose(components) if components.len() > 1 => "shufflevector",
            Op::Compose(_) | Op::Extract { .. } => "extractelement",
            Op::Insert { .. } => "insertelement",
            Op::Offset { .. } => "getelementptr",
            Op::Load { .. } => "load",
            Op::Store { .. } => "store",
            Op::Call(..) | Op::CallBuiltin(..) | Op::MulAdd(_) | Op::Copy { .. } | Op::Fill { .. } => "call",
            Op::Poison
            | Op::CheckIndex { .. }
            | Op::Confine { .. }
            | Op::LifetimeStart(_)
            | Op::LifetimeEnd(_)
            | Op::Assign(..) => {
                return None;
            }
        })
    }
}

fn binary_opcode(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "add",
        BinaryOp::Sub => "sub",
        BinaryOp::Mul => "mul",
        BinaryOp::SDiv => "sdiv",
        BinaryOp::UDiv => "udiv",
        BinaryOp::SRem => "srem",
        BinaryOp::URem => "urem",
        BinaryOp::Shl => "shl",
        BinaryOp::LShr => "lshr",
        BinaryOp::AShr => "ashr",
        BinaryOp::And => "and",
        BinaryOp::Or => "or",
        BinaryOp::Xor => "xor",
        BinaryOp::FAdd => "fadd",
        BinaryOp::FSub => "fsub",
        BinaryOp::FMul => "fmul",
        BinaryOp::FDiv => "fdiv",
    }
}

fn cast_opcode(op: CastOp) -> &'static str {
    match op {
        CastOp::Truncate => "trunc",
        CastOp::ZeroExtend => "zext",
        CastOp::SignExtend => "sext",
        CastOp::FloatResize => "fpcast",
        CastOp::FloatToSigned => "fptosi",
        CastOp::FloatToUnsigned => "fptoui",
        CastOp::SignedToFloat => "sitofp",
        CastOp::UnsignedToFloat => "uitofp",
        CastOp::PointerToInt => "ptrtoint",
        CastOp::IntToPointer => "inttoptr",
        CastOp::AddressSpace => "addrspacecast",
        CastOp::Bitcast => "bitcast",
    }
}

/// The functions that a kernel reaches, each before its callers.
pub fn reachable(module: &Module, kernel: Handle<Function>) -> Vec<Handle<Function>> {
    let mut is_reached = vec![false; module.functions.len()];
    is_reached[kernel.index()] = true;
    for (handle, function) in module.functions.iter().rev() {
        for instruction in function.instructions() {
            if let Op::Call(callee, _) = instruction.op {
                is_reached[callee.index()] |= is_reached[handle.index()];
            }
        }
    }
    module.functions.handles().filter(|handle| is_reached[handle.index()]).collect()
}

/// One `T` for each step of a module.
pub struct PerStep<T> {
    /// For each function and block, where its steps start in `items`.
    starts: Vec<Vec<usize>>,
    items: Vec<T>,
}

impl<T> PerStep<T> {
    /// Makes each step's item, in order.
    pub fn new<'m>(module: &'m Module, mut make: impl FnMut(Step<'m>) -> T) -> Self {
        let mut table = Self { starts: vec![Vec::new(); module.functions.len()], items: Vec::new() };
        for step in Step::all(module) {
            if step.position.index == 0 {
                table.starts[step.position.function.index()].push(table.items.len());
            }
            table.items.push(make(step));
        }
        table
    }

    fn slot(&self, position: Position) -> usize {
        self.starts[position.function.index()][position.block.index()] + position.index
    }
}

impl<T> Index<Position> for PerStep<T> {
    type Output = T;

    fn index(&self, position: Position) -> &T {
        &self.items[self.slot(position)]
    }
}

impl<T> IndexMut<Position> for PerStep<T> {
    fn index_mut(&mut self, position: Position) -> &mut T {
        let slot = self.slot(position);
        &mut self.items[slot]
    }
}
