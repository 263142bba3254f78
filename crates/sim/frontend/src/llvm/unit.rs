//! One compiled unit and its debug information: files, scopes, locations and the declarations of variables.

use std::path::Path;

use clscope_ir::{DataType, FloatMode, Handle, Location, Module, Scope, SourceFile, Variable};
use memchr::{memchr, memmem};
use rustc_hash::FxHashMap;

use super::overflows::Overflows;
use super::syntax::{Index, Node, NodeId};
use crate::binary;
use crate::builder::{ModuleBuilder, Result};
use crate::files::without_dot;
use crate::lowering::data_types::TypeCache;

/// A unit, with what has been made of its debug nodes so far.
pub(super) struct Unit<'a> {
    pub index: Index<'a>,
    pub types: TypeCache,
    /// Whether the indices of a constant address are the source's subscripts.
    pub keeps_subscripts: bool,
    /// What the build options say of every floating-point operation.
    pub float_mode: FloatMode,
    pub overflows: Overflows,
    /// Whether it has a packed struct or a typedef with an alignment, through which any address may be accessed.
    pub has_unaligned_types: bool,
    /// The files whose text came with the unit.
    known_files: Vec<Handle<SourceFile>>,
    files: FxHashMap<NodeId, Handle<SourceFile>>,
    /// For each scope's node, a location that has its file and scope.
    scopes: FxHashMap<NodeId, Location>,
}

impl<'a> Unit<'a> {
    pub fn new(unit: &'a binary::Unit, float_mode: FloatMode, builder: &mut ModuleBuilder) -> Result<Self> {
        let files =
            unit.files.iter().map(|(name, text)| SourceFile { name: name.clone(), text: Some(text.clone()) });
        let known_files = builder.add_files(files);
        let index = Index::new(&unit.code)?;
        Ok(Self {
            overflows: Overflows::new(&index, &builder.module, &known_files),
            keeps_subscripts: index.keeps_subscripts(),
            has_unaligned_types: known_files.is_empty() || has_unaligned_types(&unit.code),
            float_mode,
            index,
            types: TypeCache::default(),
            known_files,
            files: FxHashMap::default(),
            scopes: FxHashMap::default(),
        })
    }

    /// Whether it was compiled here. Imported code may have been optimised, which mixes up its scopes.
    pub fn is_unoptimised(&self) -> bool {
        !self.known_files.is_empty()
    }

    /// The file that a node names.
    fn file_of(&mut self, module: &mut Module, node: &Node<'_>) -> Option<Handle<SourceFile>> {
        let id = node.reference("file")?;
        Some(*self.files.entry(id).or_insert_with(|| {
            let name = self.index.node(id).string("filename").unwrap_or_default();
            let path = without_dot(Path::new(&name));
            let mut known = self.known_files.iter().copied();
            let found = known.find(|&file| without_dot(Path::new(&module.files[file].name)) == path);
            found.unwrap_or_else(|| module.files.push(SourceFile { name, text: None }))
        }))
    }

    /// A location that has the file and the scope of a scope's node.
    fn scope(&mut self, module: &mut Module, innermost: Option<NodeId>) -> Location {
        // A chain of `else if` nests without limit, so this climbs and comes back down without recursing.
        let mut unknown = Vec::new();
        let mut around = Location::default();
        let mut next = innermost;
        while let Some(id) = next {
            if let Some(&known) = self.scopes.get(&id) {
                around = known;
                break;
            }
            // The placeholder ends a cycle in damaged input.
            self.scopes.insert(id, Location::default());
            let node = self.index.node(id);
            if matches!(node.kind, "DISubprogram" | "DILexicalBlock" | "DILexicalBlockFile") {
                next = node.reference("scope");
                unknown.push((id, node));
            }
        }
        for (id, node) in unknown.into_iter().rev() {
            around.file = self.file_of(module, &node).unwrap_or(around.file);
            if node.kind != "DILexicalBlockFile" {
                around.scope = module.scopes.push(Scope { parent: Some(around.scope), inlined: None });
            }
            self.scopes.insert(id, around);
        }
        around
    }

    /// An instruction's location, unless the compiler gave it no line.
    pub fn location(&mut self, module: &mut Module, id: NodeId) -> Option<Location> {
        let node = self.index.node(id);
        let line = node.number("line").filter(|&line| line != 0)?;
        let column = node.number("column").unwrap_or(0);
        Some(Location { line, column, ..self.scope(module, node.reference("scope")) })
    }

    /// Where a function is defined.
    pub fn function_location(&mut self, module: &mut Module, id: Option<NodeId>) -> Location {
        Location { line: self.index.node(id).number("line").unwrap_or(0), ..self.scope(module, id) }
    }

    /// Fills in what the source says about a variable.
    pub fn describe(&mut self, module: &mut Module, variable: Handle<Variable>, id: NodeId) -> Result<()> {
        let node = self.index.node(id);
        let around = self.scope(module, node.reference("scope"));
        let file = self.file_of(module, &node).unwrap_or(around.file);
        let data_type = self.data_type(module, node.reference("type"))?;
        let variable = &mut module.variables[variable];
        variable.name = node.string("name").unwrap_or_default();
        variable.data_type = data_type;
        variable.declared = Location { file, line: node.number("line").unwrap_or(0), ..around };
        variable.parameter = node.number::<u32>("arg").and_then(|position| position.checked_sub(1));
        Ok(())
    }

    pub fn data_type(&mut self, module: &mut Module, id: Option<NodeId>) -> Result<Option<Handle<DataType>>> {
        id.map_or(Ok(None), |id| self.types.lower(&self.index, &mut module.data_types, id))
    }
}

fn has_unaligned_types(code: &[u8]) -> bool {
    let rest_of_line = |start: usize| &code[start..][..memchr(b'\n', &code[start..]).unwrap_or(0)];
    memmem::find(code, b"= type <{").is_some()
        || memmem::find_iter(code, "DW_TAG_typedef")
            .any(|at| memmem::find(rest_of_line(at), b"align:").is_some())
}
