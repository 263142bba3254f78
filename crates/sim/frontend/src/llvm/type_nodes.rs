//! Reads the debug nodes that describe types.

use super::syntax::{Index, Node, NodeId};
use crate::lowering::data_types::{Completeness, Encoding, MemberNode, Shape, TypeNode, TypeNodes};
use crate::lowering::demangle::address_space;

/// A field that counts bits, in bytes.
fn bytes(node: &Node<'_>, field: &str) -> u64 {
    node.number::<u64>(field).unwrap_or(0) / 8
}

fn tag<'a>(node: &Node<'a>) -> &'a str {
    node.field("tag").and_then(|tag| tag.strip_prefix("DW_TAG_")).unwrap_or_default()
}

fn elements<'a>(index: &Index<'a>, node: &Node<'_>) -> Vec<Node<'a>> {
    index.node(node.reference("elements")).references().map(|id| index.node(id)).collect()
}

fn array(index: &Index<'_>, node: &Node<'_>) -> Shape {
    let lengths: Vec<_> =
        elements(index, node).iter().map(|range| range.number("count").unwrap_or(0)).collect();
    match lengths[..] {
        [width] if node.field("flags").is_some_and(|flags| flags.contains("DIFlagVector")) => {
            Shape::Vector(width)
        }
        _ => Shape::Array(lengths),
    }
}

impl TypeNodes for Index<'_> {
    fn ty(&self, id: NodeId) -> TypeNode {
        let node = self.node(id);
        let completeness = node.field("elements").map_or(Completeness::Declared, |_| Completeness::Defined);
        let shape = match (tag(&node), node.field("encoding").and_then(|it| it.strip_prefix("DW_ATE_"))) {
            ("typedef", _) => Shape::Typedef,
            ("const_type", _) => Shape::Const,
            ("volatile_type" | "restrict_type" | "atomic_type", _) => Shape::Qualified,
            ("array_type", _) => array(self, &node),
            ("pointer_type", _) => {
                Shape::Pointer(node.number("dwarfAddressSpace").and_then(|number| address_space(number).ok()))
            }
            ("structure_type", _) => Shape::Struct(completeness),
            ("union_type", _) => Shape::Union(completeness),
            ("enumeration_type", _) => Shape::Enum,
            (_, Some("boolean")) => Shape::Number(Encoding::Boolean),
            (_, Some("float")) => Shape::Number(Encoding::Float),
            (_, Some("signed" | "signed_char")) => Shape::Number(Encoding::Signed),
            (_, Some(_)) => Shape::Number(Encoding::Unsigned),
            (_, None) => Shape::Other,
        };
        TypeNode {
            shape,
            name: node.string("name"),
            base: node.reference("baseType"),
            size: bytes(&node, "size"),
        }
    }

    fn members(&self, record: NodeId) -> Vec<MemberNode> {
        let member = |node: &Node<'_>| {
            let ty = node.reference("baseType").filter(|_| tag(node) == "member")?;
            Some(MemberNode {
                name: node.string("name").unwrap_or_default(),
                offset: bytes(node, "offset"),
                ty,
            })
        };
        elements(self, &self.node(record)).iter().filter_map(member).collect()
    }

    fn enumerators(&self, enumeration: NodeId) -> Vec<(String, i64)> {
        let enumerator = |node: &Node<'_>| Some((node.string("name")?, node.number::<i128>("value")? as i64));
        elements(self, &self.node(enumeration)).iter().filter_map(enumerator).collect()
    }

    fn records_of_size(&self, size: u64) -> Vec<NodeId> {
        self.record_nodes.iter().copied().filter(|&id| bytes(&self.node(id), "size") == size).collect()
    }
}
