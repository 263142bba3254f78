//! Reads the debug nodes that describe types.

use super::nodes::{DebugOp, Node, Nodes};
use crate::lowering::data_types::{Completeness, Encoding, MemberNode, NodeId, Shape, TypeNode, TypeNodes};
use crate::spirv::index::DebugDialect;
use crate::spirv::types::address_space;

const FLAG_FORWARD_DECLARATION: u32 = 1 << 4;
const FLAG_STATIC_MEMBER: u32 = 1 << 9;
const TAG_UNION: u32 = 2;
const QUALIFIER_CONST: u32 = 0;

impl Nodes<'_> {
    /// An operand that is a constant and counts bits, in bytes.
    fn bytes(self, node: Node<'_>, position: usize) -> u64 {
        node.id(position).and_then(|id| self.constant(id)).unwrap_or(0) / 8
    }

    fn has_flag(self, node: Node<'_>, position: usize, flag: u32) -> bool {
        self.number(node, position).is_some_and(|flags| flags & flag != 0)
    }

    /// The lengths of an array's dimensions. Each is a constant, or a range whose third operand is. llvm-spirv
    /// follows the constants with as many lower bounds, which are zero or absent.
    fn lengths(self, array: Node<'_>) -> Vec<u64> {
        let length =
            |&id: &u32| self.constant(id).or_else(|| self.constant(self.get(id)?.id(2)?)).unwrap_or(0);
        let lengths = array.operands.iter().skip(1).map(length).enumerate();
        lengths.filter(|&(position, length)| position == 0 || length != 0).map(|(_, length)| length).collect()
    }

    fn member(self, id: NodeId) -> Option<MemberNode> {
        let node = self.get(id)?;
        // One dialect has an operand more, which names the struct.
        let extra = usize::from(node.dialect == DebugDialect::OpenCl);
        match node.op? {
            DebugOp::DebugTypeMember if !self.has_flag(node, 7 + extra, FLAG_STATIC_MEMBER) => {
                Some(MemberNode {
                    name: self.string(node, 0).unwrap_or_default(),
                    offset: self.bytes(node, 5 + extra),
                    ty: node.id(1)?,
                })
            }
            // The members of a base class are reached like those of an anonymous struct.
            DebugOp::DebugTypeInheritance => Some(MemberNode {
                name: String::new(),
                offset: self.bytes(node, 1 + extra),
                ty: node.id(extra)?,
            }),
            _ => None,
        }
    }

    fn type_node(self, id: NodeId) -> Option<TypeNode> {
        let node = self.get(id)?;
        let base = |position| {
            node.id(position)
                .filter(|&id| self.get(id).is_some_and(|it| it.op != Some(DebugOp::DebugInfoNone)))
        };
        let unnamed = |shape, size| Some(TypeNode { shape, name: None, base: base(0), size });
        let named = |shape, base, size| Some(TypeNode { shape, name: self.string(node, 0), base, size });
        match node.op? {
            DebugOp::DebugTypeBasic => {
                let shape = match self.number(node, 2)? {
                    2 => Shape::Number(Encoding::Boolean),
                    3 => Shape::Number(Encoding::Float),
                    4 | 5 => Shape::Number(Encoding::Signed),
                    6 | 7 => Shape::Number(Encoding::Unsigned),
                    _ => Shape::Other,
                };
                named(shape, None, self.bytes(node, 1))
            }
            DebugOp::DebugTypePointer => {
                unnamed(Shape::Pointer(address_space(self.number(node, 1)?).ok()), 8)
            }
            DebugOp::DebugTypeQualifier if self.number(node, 1)? == QUALIFIER_CONST => {
                unnamed(Shape::Const, 0)
            }
            DebugOp::DebugTypeQualifier | DebugOp::DebugTypeTemplate => unnamed(Shape::Qualified, 0),
            DebugOp::DebugTypeArray => unnamed(Shape::Array(self.lengths(node)), 0),
            DebugOp::DebugTypeVector => unnamed(Shape::Vector(self.number(node, 1)?.into()), 0),
            DebugOp::DebugTypedef => named(Shape::Typedef, base(1), 0),
            DebugOp::DebugTypeEnum => named(Shape::Enum, base(1), self.bytes(node, 6)),
            DebugOp::DebugTypeComposite => {
                let is_declared = self.has_flag(node, 8, FLAG_FORWARD_DECLARATION);
                let completeness = if is_declared { Completeness::Declared } else { Completeness::Defined };
                let shape = if self.number(node, 1)? == TAG_UNION { Shape::Union } else { Shape::Struct };
                named(shape(completeness), None, self.bytes(node, 7))
            }
            _ => None,
        }
    }
}

impl TypeNodes for Nodes<'_> {
    fn ty(&self, id: NodeId) -> TypeNode {
        self.type_node(id).unwrap_or(TypeNode { shape: Shape::Other, name: None, base: None, size: 0 })
    }

    fn members(&self, record: NodeId) -> Vec<MemberNode> {
        let ids = self.get(record).and_then(|node| node.operands.get(9..)).unwrap_or_default();
        ids.iter().filter_map(|&id| self.member(id)).collect()
    }

    fn enumerators(&self, enumeration: NodeId) -> Vec<(String, i64)> {
        let pairs = self.get(enumeration).and_then(|node| node.operands.get(8..)).unwrap_or_default();
        // llvm-spirv writes every value in 32 bits.
        let enumerator =
            |&[value, name]: &[u32; 2]| Some((self.0.string(name)?, (self.constant(value)? as i32).into()));
        pairs.as_chunks().0.iter().filter_map(enumerator).collect()
    }

    fn records_of_size(&self, size: u64) -> Vec<NodeId> {
        let has_size =
            |node: Node<'_>| node.op == Some(DebugOp::DebugTypeComposite) && self.bytes(node, 7) == size;
        self.0.debug_nodes.iter().copied().filter(|&id| self.get(id).is_some_and(has_size)).collect()
    }
}
