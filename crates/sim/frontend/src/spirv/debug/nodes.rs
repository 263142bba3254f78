//! Reads the operands of the extended instructions that hold debug information, in any of their dialects.

use clscope_spirv::Instruction;
/// The other dialects have the same numbers for the instructions that they share with this one.
pub(crate) use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use spirv::Op;

use crate::spirv::index::{DebugDialect, ExtendedSet, Id, Index};
use crate::spirv::numbers::literal;

/// One instruction of debug information.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub op: Option<DebugOp>,
    pub dialect: DebugDialect,
    /// Those after the number of the instruction.
    pub operands: &'a [u32],
}

impl Node<'_> {
    pub fn id(self, position: usize) -> Option<Id> {
        self.operands.get(position).copied()
    }
}

/// The debug information of a module.
#[derive(Clone, Copy)]
pub(crate) struct Nodes<'a>(pub &'a Index<'a>);

impl<'a> Nodes<'a> {
    pub fn get(self, id: Id) -> Option<Node<'a>> {
        self.of(self.0.find(id)?)
    }

    /// An instruction as a node, if it is one.
    pub fn of<'i>(self, instruction: Instruction<'i>) -> Option<Node<'i>> {
        let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[_, _, set, number, ref operands @ ..]) =
            (instruction.op()?, instruction.operands)
        else {
            return None;
        };
        let ExtendedSet::Debug(dialect) = self.0.set(set)? else { return None };
        Some(Node { op: DebugOp::from_u32(number), dialect, operands })
    }

    /// The value of an integer constant.
    pub fn constant(self, id: Id) -> Option<u64> {
        let definition = self.0.find(id)?;
        matches!(definition.op()?, Op::Constant | Op::ConstantNull).then(|| literal(definition.words_from(2)))
    }

    /// An operand that is a literal in one dialect, and the id of a constant in the others.
    pub fn number(self, node: Node<'_>, position: usize) -> Option<u32> {
        match node.dialect {
            DebugDialect::OpenCl => node.id(position),
            _ => self.constant(node.id(position)?).map(|value| value as u32),
        }
    }

    /// An operand that is the id of a string, unless that is empty.
    pub fn string(self, node: Node<'_>, position: usize) -> Option<String> {
        self.0.string(node.id(position)?).filter(|text| !text.is_empty())
    }

    /// Whether a `DebugExpression` leaves its operand as it is. clang ends some with three operations that only name
    /// an address space.
    pub fn is_identity(self, expression: Option<Id>) -> bool {
        const CONSTANT_SWAP_XDEREF: [u32; 3] = [8, 5, 6];
        let operations = expression.and_then(|id| self.get(id)).map_or(&[][..], |node| node.operands);
        let codes = operations.iter().map(|&id| self.number(self.get(id)?, 0));
        operations.is_empty() || codes.eq(CONSTANT_SWAP_XDEREF.map(Some))
    }
}
