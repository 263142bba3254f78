//! Source-level types from debug nodes, and the padding of a struct that is copied.

use std::ops::Range;

use clscope_ir::{AddressSpace, Arena, DataKind, DataType, Handle, Member, Numeric};
use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_NESTING;
use super::kernels::vector_name;
use crate::builder::{Result, unsupported};

/// The most separate runs of padding that one copy may have. Their list takes 16 bytes for each.
const MAX_GAPS: u64 = 1 << 26;

/// How deeply types may nest, where each typedef and qualifier counts as a level.
const MAX_TYPE_DEPTH: u32 = 4 * MAX_NESTING;

pub(crate) type Padding = Box<[Range<u64>]>;

/// The number of a node of debug information.
pub(crate) type NodeId = u32;

/// The nodes of one unit that describe types. Whatever is missing or damaged reads as absent.
pub(crate) trait TypeNodes {
    fn ty(&self, id: NodeId) -> TypeNode;
    /// The members of a struct or a union that take up room in it.
    fn members(&self, record: NodeId) -> Vec<MemberNode>;
    /// The names and values of an enum.
    fn enumerators(&self, enumeration: NodeId) -> Vec<(String, i64)>;
    /// The structs and unions that have a size.
    fn records_of_size(&self, size: u64) -> Vec<NodeId>;
}

/// What a node says of a type.
pub(crate) struct TypeNode {
    pub shape: Shape,
    pub name: Option<String>,
    /// The type that it is made from: an element, a pointee, or what a qualifier or a typedef stands for.
    pub base: Option<NodeId>,
    /// The size in bytes, if the node gives one.
    pub size: u64,
}

pub(crate) enum Shape {
    Number(Encoding),
    Typedef,
    Const,
    /// Any other qualifier.
    Qualified,
    Array(Vec<u64>),
    Vector(u64),
    /// Images, samplers and events are called pointers too, but have no address space.
    Pointer(Option<AddressSpace>),
    Struct(Completeness),
    Union(Completeness),
    Enum,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Boolean,
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy)]
pub(crate) enum Completeness {
    Declared,
    Defined,
}

pub(crate) struct MemberNode {
    pub name: String,
    pub offset: u64,
    pub ty: NodeId,
}

impl TypeNode {
    fn numeric(&self) -> Option<Numeric> {
        let Shape::Number(encoding) = self.shape else { return None };
        let encoding_of = |numeric: Numeric| match numeric {
            Numeric::Bool => Encoding::Boolean,
            _ if numeric.is_float() => Encoding::Float,
            _ if numeric.is_signed() => Encoding::Signed,
            _ => Encoding::Unsigned,
        };
        let suits =
            |&numeric: &Numeric| encoding_of(numeric) == encoding && self.size == u64::from(numeric.size());
        Numeric::ALL.into_iter().find(suits)
    }
}

/// Whether a variable of this type is `const`.
pub(crate) fn is_const(nodes: &dyn TypeNodes, id: Option<NodeId>) -> bool {
    let types = std::iter::successors(id.map(|id| nodes.ty(id)), |node| match node.shape {
        Shape::Typedef | Shape::Qualified | Shape::Array(_) | Shape::Vector(_) => Some(nodes.ty(node.base?)),
        _ => None,
    });
    types.take(MAX_NESTING as usize).any(|node| matches!(node.shape, Shape::Const))
}

/// The types made so far from one unit's nodes.
#[derive(Default)]
pub(crate) struct TypeCache {
    lowered: FxHashMap<NodeId, Option<Handle<DataType>>>,
    paddings: FxHashMap<(Option<Handle<DataType>>, u64), Padding>,
}

impl TypeCache {
    /// The type of a node; none for `void`.
    pub fn lower(
        &mut self,
        nodes: &dyn TypeNodes,
        types: &mut Arena<DataType>,
        id: NodeId,
    ) -> Result<Option<Handle<DataType>>> {
        let mut reader = TypeReader {
            nodes,
            types,
            lowered: &mut self.lowered,
            pointers: FxHashMap::default(),
            is_too_deep: false,
        };
        let mut settled = reader.types.len();
        let root = reader.ty(Some(id), 0);
        // Pointees are read afterwards and not by recursion, because they can form cycles and long chains.
        while settled < reader.types.len() {
            let handle = Handle::new(settled);
            settled += 1;
            if let Some(&target) = reader.pointers.get(&handle) {
                let found = reader.ty(Some(target), 0);
                if let DataKind::Pointer(_, pointee) = &mut reader.types[handle].kind {
                    *pointee = found;
                }
            }
        }
        if reader.is_too_deep {
            return unsupported(format_args!("types and typedefs nested more than {MAX_TYPE_DEPTH} deep"));
        }
        Ok(root)
    }

    /// The bytes that may be undefined in a copy of `size` bytes.
    ///
    /// A copy names no type, so the candidates are the structs and unions of that size that can be reached
    /// from `root`, the type of the variable that the address came from. If there is none, as after a cast, all
    /// of that size in the unit are candidates. A byte is exempt if it is padding in any candidate.
    pub fn padding(
        &mut self,
        nodes: &dyn TypeNodes,
        types: &mut Arena<DataType>,
        root: Option<Handle<DataType>>,
        size: u64,
    ) -> Result<Padding> {
        if let Some(known) = self.paddings.get(&(root, size)) {
            return Ok(known.clone());
        }
        let mut candidates = records_within(types, root, size);
        if candidates.is_empty() {
            for id in nodes.records_of_size(size) {
                candidates.extend(self.lower(nodes, types, id)?);
            }
        }
        let members =
            candidates.into_iter().map(|ty| Member { name: String::new(), offset: 0, ty }).collect();
        let candidates_as_union = DataType { name: String::new(), size, kind: DataKind::Union(members) };
        let Some(padding) = candidates_as_union.padding(types, MAX_GAPS).map(Padding::from) else {
            return unsupported(format_args!("copying a struct with more than {MAX_GAPS} runs of padding"));
        };
        self.paddings.insert((root, size), padding.clone());
        Ok(padding)
    }
}

/// The structs and unions of a size that are part of `root` or that it points to.
fn records_within(
    types: &Arena<DataType>,
    root: Option<Handle<DataType>>,
    size: u64,
) -> Vec<Handle<DataType>> {
    let mut seen = FxHashSet::default();
    let mut pending: Vec<_> = root.into_iter().collect();
    let mut found = Vec::new();
    while let Some(handle) = pending.pop() {
        match &types[handle].kind {
            _ if !seen.insert(handle) => {}
            DataKind::Pointer(_, pointee) => pending.extend(pointee),
            DataKind::Array(element, _) => pending.push(*element),
            DataKind::Struct(members) | DataKind::Union(members) => {
                found.extend((types[handle].size == size).then_some(handle));
                pending.extend(members.iter().map(|member| member.ty));
            }
            _ => {}
        }
    }
    found
}

struct TypeReader<'b> {
    nodes: &'b dyn TypeNodes,
    types: &'b mut Arena<DataType>,
    lowered: &'b mut FxHashMap<NodeId, Option<Handle<DataType>>>,
    /// The pointers made, each with its pointee's node.
    pointers: FxHashMap<Handle<DataType>, NodeId>,
    is_too_deep: bool,
}

impl TypeReader<'_> {
    fn ty(&mut self, id: Option<NodeId>, depth: u32) -> Option<Handle<DataType>> {
        self.is_too_deep |= depth > MAX_TYPE_DEPTH;
        let id = id.filter(|_| !self.is_too_deep)?;
        if let Some(&known) = self.lowered.get(&id) {
            return known;
        }
        // The placeholder ends a cycle in damaged input.
        self.lowered.insert(id, None);
        let handle = self.build(id, depth + 1);
        self.lowered.insert(id, handle);
        handle
    }

    fn build(&mut self, id: NodeId, depth: u32) -> Option<Handle<DataType>> {
        let node = self.nodes.ty(id);
        let kind = match node.shape {
            Shape::Typedef => {
                let original = self.ty(node.base, depth)?;
                let handle =
                    self.types.push(DataType { name: self.name(id), ..self.types[original].clone() });
                self.pointers.extend(self.pointers.get(&original).map(|&target| (handle, target)));
                return Some(handle);
            }
            Shape::Const | Shape::Qualified => return self.ty(node.base, depth),
            Shape::Array(lengths) => return self.array(node.base, lengths, depth),
            Shape::Vector(width) => return self.vector(node.base, width, depth),
            Shape::Pointer(Some(space)) => DataKind::Pointer(space, None),
            Shape::Struct(Completeness::Defined) => DataKind::Struct(self.members(id, node.size, depth)),
            Shape::Union(Completeness::Defined) => DataKind::Union(self.members(id, node.size, depth)),
            Shape::Enum => {
                let numeric = match self.ty(node.base, depth).map(|base| &self.types[base].kind) {
                    Some(DataKind::Number(numeric, 1)) => *numeric,
                    _ => Numeric::Int,
                };
                DataKind::Enum(numeric, self.nodes.enumerators(id))
            }
            _ => node.numeric().map_or(DataKind::Opaque, |numeric| DataKind::Number(numeric, 1)),
        };
        let size = match kind {
            DataKind::Number(numeric, _) | DataKind::Enum(numeric, _) => numeric.size().into(),
            _ => node.size,
        };
        let target = node.base.filter(|_| matches!(kind, DataKind::Pointer(..)));
        let handle = self.types.push(DataType { name: self.name(id), size, kind });
        self.pointers.extend(target.map(|target| (handle, target)));
        Some(handle)
    }

    fn vector(&mut self, component: Option<NodeId>, width: u64, depth: u32) -> Option<Handle<DataType>> {
        let component = self.ty(component, depth)?;
        let (&DataKind::Number(numeric, 1), 1..=32) = (&self.types[component].kind, width) else {
            return None;
        };
        let (size, width) = (width.next_power_of_two() * u64::from(numeric.size()), width as u8);
        let kind = DataKind::Number(numeric, width);
        Some(self.types.push(DataType { name: vector_name(numeric, width), size, kind }))
    }

    fn array(&mut self, element: Option<NodeId>, lengths: Vec<u64>, depth: u32) -> Option<Handle<DataType>> {
        let mut element = self.ty(element, depth)?;
        let base_name = self.types[element].name.clone();
        self.is_too_deep |= lengths.len() > MAX_TYPE_DEPTH as usize;
        let mut suffix = String::new();
        for length in lengths.into_iter().rev().filter(|_| !self.is_too_deep) {
            suffix = format!("[{length}]{suffix}");
            let size = self.types[element].size.checked_mul(length)?;
            let kind = DataKind::Array(element, length);
            element = self.types.push(DataType { name: format!("{base_name}{suffix}"), size, kind });
        }
        Some(element)
    }

    fn members(&mut self, record: NodeId, size: u64, depth: u32) -> Vec<Member> {
        let nodes = self.nodes.members(record);
        let member = |MemberNode { name, offset, ty }| {
            let ty = self.ty(Some(ty), depth)?;
            (offset.saturating_add(self.types[ty].size) <= size).then_some(Member { name, offset, ty })
        };
        nodes.into_iter().filter_map(member).collect()
    }

    /// The name of a type, without its qualifiers.
    fn name(&self, id: NodeId) -> String {
        let (mut prefix, mut suffix, mut next) = (String::new(), String::new(), Some(id));
        for _ in 0..MAX_NESTING {
            let Some(node) = next.map(|id| self.nodes.ty(id)) else { return format!("{prefix}void{suffix}") };
            let tagged = |keyword| format!("{keyword} {}", node.name.as_deref().unwrap_or("(unnamed)"));
            next = node.base;
            let core = match &node.shape {
                Shape::Const | Shape::Qualified | Shape::Pointer(None) => continue,
                Shape::Array(lengths) => {
                    suffix.insert_str(0, &lengths.iter().map(|n| format!("[{n}]")).collect::<String>());
                    continue;
                }
                Shape::Vector(width) => {
                    suffix.insert_str(0, &width.to_string());
                    continue;
                }
                Shape::Pointer(Some(space)) => {
                    prefix = format!("{} ", space.name());
                    suffix.insert_str(0, " *");
                    continue;
                }
                Shape::Struct(_) => {
                    node.name.as_deref().and_then(opaque_name).unwrap_or_else(|| tagged("struct"))
                }
                Shape::Union(_) => tagged("union"),
                Shape::Enum => tagged("enum"),
                _ => node.numeric().map(|it| it.name().to_owned()).or(node.name).unwrap_or("void".into()),
            };
            return format!("{prefix}{core}{suffix}");
        }
        "...".into()
    }
}

/// `image2d_t` for clang's `opencl_image2d_ro_t`.
fn opaque_name(name: &str) -> Option<String> {
    let name = name.strip_prefix("opencl_")?;
    let stem = ["_ro_t", "_wo_t", "_rw_t", "_t"].into_iter().find_map(|ending| name.strip_suffix(ending))?;
    Some(format!("{stem}_t"))
}
