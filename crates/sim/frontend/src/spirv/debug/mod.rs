//! The debug information of one module: files, scopes, inlined calls and the declarations of variables.
//!
//! A program can run without any of it, so whatever is missing or damaged reads as absent.

mod files;
mod nodes;
mod type_nodes;

use clscope_ir::{Arena, DataType, Handle, InlinedCall, Location, Module, Scope, Variable};
use clscope_spirv::Instruction;
use rustc_hash::{FxHashMap, FxHashSet};

use self::files::Files;
pub(super) use self::nodes::{DebugOp, Node, Nodes};
use super::body::Body;
use super::index::{DebugDialect, Id, Index};
use crate::builder::Result;
use crate::lowering::data_types::{Padding, TypeCache, is_const};
use crate::lowering::demangle::without_parameters;
use crate::lowering::kernels::KERNEL_BODY_PREFIX;

/// The longest chain of inlined calls that is followed.
const MAX_INLINING_DEPTH: usize = 256;

/// A scope's node, and the `DebugInlinedAt` of the copy of it that is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ScopeInstance {
    pub node: Id,
    pub inlined_at: Option<Id>,
}

/// What has been made of a module's debug information so far.
pub(super) struct DebugInfo<'a> {
    pub nodes: Nodes<'a>,
    pub files: Files<'a>,
    types: TypeCache,
    /// For a function or a variable outside functions, the node that describes it.
    descriptions: FxHashMap<Id, Id>,
    /// For a `DebugFunction`, the nodes of its parameters.
    parameters: FxHashMap<Id, Vec<Id>>,
    /// Whether the position of a parameter is a literal. The specification makes it the id of a constant in some
    /// dialects, but llvm-spirv does not.
    has_literal_positions: bool,
    /// For each scope, a location that has its file and its handle.
    scopes: FxHashMap<ScopeInstance, Location>,
    /// For each `DebugInlinedAt`, the place of the call.
    calls: FxHashMap<Id, Location>,
}

impl<'a> DebugInfo<'a> {
    /// Adds the module's main source to the files.
    pub fn new(index: &'a Index<'a>, module: &mut Module) -> Self {
        let (types, descriptions, parameters, scopes, calls) = Default::default();
        let (nodes, files) = (Nodes(index), Files::new(index));
        let mut info = Self {
            nodes,
            files,
            types,
            descriptions,
            parameters,
            has_literal_positions: false,
            scopes,
            calls,
        };
        let mut main_source = None;
        for (id, node) in index.debug_nodes.iter().filter_map(|&id| Some((id, nodes.get(id)?))) {
            match node.op {
                Some(DebugOp::DebugCompilationUnit) => main_source = main_source.or(node.id(2)),
                Some(DebugOp::DebugGlobalVariable) => {
                    info.descriptions.extend(node.id(7).map(|variable| (variable, id)))
                }
                Some(DebugOp::DebugFunction) if node.dialect == DebugDialect::OpenCl => {
                    info.descriptions.extend(node.id(9).map(|function| (function, id)));
                }
                Some(DebugOp::DebugLocalVariable)
                    if let Some((function, position)) = node.id(5).zip(node.id(7)) =>
                {
                    info.parameters.entry(function).or_default().push(id);
                    info.has_literal_positions |=
                        node.dialect == DebugDialect::OpenCl || nodes.constant(position).is_none();
                }
                _ => {}
            }
        }
        info.files.add_main(module, main_source);
        info
    }

    /// The `DebugFunction` of a function.
    pub fn function_node(&self, body: &Body<'_>) -> Option<Id> {
        let definition = |instruction: &Instruction<'_>| {
            self.nodes
                .of(*instruction)
                .filter(|node| node.op == Some(DebugOp::DebugFunctionDefinition))?
                .id(0)
        };
        let declared = self.descriptions.get(&body.header.word(1).ok()?).copied();
        declared.or_else(|| body.blocks.first()?.instructions.iter().find_map(definition))
    }

    /// Where a function is defined. Its scope is that of its body.
    pub fn function_location(&mut self, module: &mut Module, node: Option<Id>) -> Location {
        let Some(node) = node else {
            let scope = module.scopes.push(Scope { parent: Some(Handle::new(0)), inlined: None });
            return Location { scope, ..Location::default() };
        };
        let line = self.nodes.get(node).and_then(|function| self.nodes.number(function, 3)).unwrap_or(0);
        Location { line, ..self.scope(module, ScopeInstance { node, inlined_at: None }) }
    }

    /// What people call a function that has this symbol.
    pub fn function_name(&self, symbol: &str) -> String {
        match symbol.strip_prefix(KERNEL_BODY_PREFIX) {
            Some(kernel) => kernel.to_owned(),
            None if self.nodes.0.opencl_c_version().is_some() => without_parameters(symbol).to_owned(),
            None => clscope_names::function_name(symbol).into_owned(),
        }
    }

    /// The symbol of the function that a `DebugFunction` describes.
    pub fn symbol(&self, function: Id) -> Option<String> {
        let node = self.nodes.get(function)?;
        self.nodes.string(node, 6).or_else(|| self.nodes.string(node, 0))
    }

    /// A location that has the file and the handle of a scope.
    pub fn scope(&mut self, module: &mut Module, instance: ScopeInstance) -> Location {
        if let Some(&known) = self.scopes.get(&instance) {
            return known;
        }
        let call = instance.inlined_at.map(|inlined_at| self.call(module, inlined_at));
        self.scope_within(module, instance, call)
    }

    /// The place of the call that a `DebugInlinedAt` stands for. The calls around it are placed first.
    fn call(&mut self, module: &mut Module, innermost: Id) -> Location {
        let (mut unknown, mut next) = (Vec::new(), Some(innermost));
        while let Some(id) =
            next.filter(|id| !self.calls.contains_key(id) && unknown.len() < MAX_INLINING_DEPTH)
        {
            let Some(node) = self.nodes.get(id) else { break };
            let has_column = node.dialect == DebugDialect::Shader200;
            let column = self.nodes.number(node, 1).filter(|_| has_column).unwrap_or(0);
            let first = 1 + usize::from(has_column);
            next = node.id(first + 1);
            let instance = ScopeInstance { node: node.id(first).unwrap_or(0), inlined_at: next };
            unknown.push((id, instance, self.nodes.number(node, 0).unwrap_or(0), column));
        }
        for (id, instance, line, column) in unknown.into_iter().rev() {
            let outer = instance.inlined_at.and_then(|outer| self.calls.get(&outer).copied());
            let place = Location { line, column, ..self.scope_within(module, instance, outer) };
            self.calls.insert(id, place);
        }
        self.calls.get(&innermost).copied().unwrap_or_default()
    }

    fn scope_within(
        &mut self,
        module: &mut Module,
        innermost: ScopeInstance,
        call: Option<Location>,
    ) -> Location {
        // A chain of `else if` nests without limit, so this climbs and comes back down without recursing.
        let (mut unknown, mut around, mut next) = (Vec::new(), Location::default(), Some(innermost.node));
        while let Some(id) = next.take() {
            let instance = ScopeInstance { node: id, ..innermost };
            if let Some(&known) = self.scopes.get(&instance) {
                around = known;
                break;
            }
            // The placeholder ends a cycle in damaged input.
            self.scopes.insert(instance, Location::default());
            let Some(node) = self.nodes.get(id) else { break };
            next = match node.op {
                // A block with a name is a namespace.
                Some(DebugOp::DebugLexicalBlock) if node.id(4).is_none() => node.id(3),
                Some(DebugOp::DebugLexicalBlockDiscriminator) => node.id(2),
                Some(DebugOp::DebugTypeTemplate) => node.id(0),
                Some(DebugOp::DebugFunction) => None,
                _ => break,
            };
            unknown.push((instance, node));
        }
        for (instance, node) in unknown.into_iter().rev() {
            let is_function = node.op == Some(DebugOp::DebugFunction);
            let source = node.id(if is_function { 2 } else { 0 });
            around.file = source.and_then(|source| self.files.get(module, source)).unwrap_or(around.file);
            if is_function || node.op == Some(DebugOp::DebugLexicalBlock) {
                let inlined = call.filter(|_| is_function).map(|call| InlinedCall {
                    function: self.function_name(&self.symbol(instance.node).unwrap_or_default()),
                    call,
                });
                around.scope = module.scopes.push(Scope { parent: Some(around.scope), inlined });
            }
            self.scopes.insert(instance, around);
        }
        around
    }

    /// Fills in what the source says about a variable outside functions.
    pub fn describe_global(&mut self, module: &mut Module, variable: Handle<Variable>, id: Id) -> Result<()> {
        self.descriptions.get(&id).copied().map_or(Ok(()), |node| self.describe(module, variable, node, None))
    }

    /// Fills in what a `DebugLocalVariable` or a `DebugGlobalVariable` says, whose first operands are alike.
    pub fn describe(
        &mut self,
        module: &mut Module,
        variable: Handle<Variable>,
        description: Id,
        inlined_at: Option<Id>,
    ) -> Result<()> {
        let Some(node) = self.nodes.get(description) else { return Ok(()) };
        let around = self.scope(module, ScopeInstance { node: node.id(5).unwrap_or(0), inlined_at });
        let file = node.id(2).and_then(|source| self.files.get(module, source)).unwrap_or(around.file);
        let data_type = self.type_of(module, description)?;
        let variable = &mut module.variables[variable];
        variable.name = self.nodes.string(node, 0).unwrap_or_default();
        variable.data_type = data_type.filter(|&ty| module.data_types[ty].size <= variable.size);
        variable.declared = Location { file, line: self.nodes.number(node, 3).unwrap_or(0), ..around };
        variable.parameter = self.position(node);
        Ok(())
    }

    /// The position of a parameter, from 0.
    fn position(&self, variable: Node<'_>) -> Option<u32> {
        let operand = variable.id(7).filter(|_| variable.op == Some(DebugOp::DebugLocalVariable))?;
        if self.has_literal_positions { operand } else { self.nodes.constant(operand)? as u32 }.checked_sub(1)
    }

    /// The node, the name and the position of each parameter that a `DebugFunction` describes.
    pub fn parameters_of(&self, function: Option<Id>) -> Vec<(Id, String, u32)> {
        let describe = |&id: &Id| {
            let node = self.nodes.get(id)?;
            Some((id, self.nodes.string(node, 0)?, self.position(node)?))
        };
        function.and_then(|id| self.parameters.get(&id)).into_iter().flatten().filter_map(describe).collect()
    }

    /// For the values in a function's first block that are said to be one of its parameters, that parameter's node.
    pub fn holders(&self, body: &Body<'_>, parameters: &[(Id, String, u32)]) -> FxHashMap<Id, Id> {
        let parameters: FxHashSet<_> = parameters.iter().map(|parameter| parameter.0).collect();
        let holder = |&instruction: &Instruction<'_>| match self.nodes.of(instruction)? {
            Node {
                op: Some(DebugOp::DebugValue | DebugOp::DebugDeclare),
                operands: &[node, value, ..],
                ..
            } => parameters.contains(&node).then_some((value, node)),
            _ => None,
        };
        body.blocks.iter().take(1).flat_map(|block| &block.instructions).filter_map(holder).collect()
    }

    /// The type that a variable's node gives it.
    pub fn type_of(&mut self, module: &mut Module, variable: Id) -> Result<Option<Handle<DataType>>> {
        let ty = self.nodes.get(variable).and_then(|node| node.id(1));
        ty.map_or(Ok(None), |ty| self.types.lower(&self.nodes, &mut module.data_types, ty))
    }

    pub fn is_const(&self, variable: Id) -> bool {
        is_const(&self.nodes, self.nodes.get(variable).and_then(|node| node.id(1)))
    }

    /// The bytes that may be undefined in a copy of `size` bytes from or to a variable of the type `root`.
    ///
    /// Only the types of OpenCL C tell. C++ also copies empty classes and members that are not in use, so there, as
    /// without any types, undefined bytes are carried along and are reported when they are used.
    pub fn padding(
        &mut self,
        types: &mut Arena<DataType>,
        root: Option<Handle<DataType>>,
        size: u64,
    ) -> Result<Padding> {
        if self.nodes.0.opencl_c_version().is_some() && !self.parameters.is_empty() {
            self.types.padding(&self.nodes, types, root, size)
        } else {
            Ok(std::iter::once(0..size).collect())
        }
    }
}
