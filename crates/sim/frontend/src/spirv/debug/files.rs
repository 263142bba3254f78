//! The source files that a module names, with their text if it is in the module or still on disk.

use std::path::Path;
use std::sync::Arc;

use clscope_ir::{Handle, Module, SourceFile};
use rustc_hash::FxHashMap;
use spirv::Op;

use super::nodes::{DebugOp, Node, Nodes};
use crate::files::read_regular_file;
use crate::spirv::index::{DebugDialect, Id, Index};

/// What a module without any file is called.
const UNNAMED: &str = "input.spv";

/// The most that is read from disk for one module.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// How llvm-spirv begins a checksum, in the dialects that have no operand for one.
const CHECKSUM_PREFIX: &str = "//__CSK_";

/// What the module says of a file's contents.
#[derive(Default)]
struct Contents {
    text: Option<String>,
    /// In hexadecimal.
    md5: Option<String>,
}

pub(crate) struct Files<'a> {
    nodes: Nodes<'a>,
    /// By the id of a `DebugSource` or of a file's name.
    by_id: FxHashMap<Id, Option<Handle<SourceFile>>>,
    by_name: FxHashMap<String, Handle<SourceFile>>,
    /// By the id of a file's name, its `DebugSource` or its `OpSource`.
    contents: FxHashMap<Id, Contents>,
    bytes_left: u64,
}

impl<'a> Files<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        let (nodes, mut contents) = (Nodes(index), FxHashMap::default());
        for &source in &index.sources {
            let continued = index.module.instructions_after(source).flatten();
            let continued = continued.take_while(|next| next.op() == Some(Op::SourceContinued));
            if let (Ok(name), Ok((first, _))) = (source.word(2), source.string(3)) {
                let text =
                    first + &continued.filter_map(|next| Some(next.string(0).ok()?.0)).collect::<String>();
                contents.insert(name, Contents { text: Some(text), md5: None });
            }
        }
        let mut latest = None;
        for node in index.debug_nodes.iter().filter_map(|&id| nodes.get(id)) {
            match (node.op, node.id(0)) {
                (Some(DebugOp::DebugSource), Some(name)) => {
                    latest = Some(name);
                    contents.entry(name).or_insert_with(|| contents_of(nodes, node));
                }
                (Some(DebugOp::DebugSourceContinued), _) => {
                    let text = latest.and_then(|name| contents.get_mut(&name)?.text.as_mut());
                    text.into_iter().for_each(|text| text.extend(nodes.string(node, 0)));
                }
                _ => {}
            }
        }
        Self {
            nodes,
            by_id: FxHashMap::default(),
            by_name: FxHashMap::default(),
            contents,
            bytes_left: MAX_SOURCE_BYTES,
        }
    }

    /// Adds the file that the module was compiled from. The program's first file also stands for unknown places.
    pub fn add_main(&mut self, module: &mut Module, source: Option<Id>) {
        let named = self.nodes.0.sources.first().and_then(|source| source.word(2).ok());
        source.or(named).and_then(|source| self.get(module, source));
        if module.files.is_empty() {
            module.files.push(SourceFile { name: UNNAMED.to_owned(), text: None });
        }
    }

    /// The file that a `DebugSource` or an `OpString` names.
    pub fn get(&mut self, module: &mut Module, id: Id) -> Option<Handle<SourceFile>> {
        if let Some(&known) = self.by_id.get(&id) {
            return known;
        }
        let source = self.nodes.get(id).filter(|node| node.op == Some(DebugOp::DebugSource));
        let name_id = source.and_then(|source| source.id(0)).unwrap_or(id);
        let file = self.nodes.0.string(name_id).filter(|name| !name.is_empty()).map(|name| {
            *self.by_name.entry(name).or_insert_with_key(|name| {
                let text =
                    text_of(name, self.contents.remove(&name_id).unwrap_or_default(), &mut self.bytes_left);
                module.files.push(SourceFile { name: name.clone(), text })
            })
        });
        self.by_id.insert(id, file);
        file
    }
}

fn contents_of(nodes: Nodes<'_>, source: Node<'_>) -> Contents {
    const KIND_MD5: u32 = 0;
    if source.dialect == DebugDialect::Shader200 && source.operands.len() > 2 {
        let md5 = nodes.string(source, 2).filter(|_| nodes.number(source, 1) == Some(KIND_MD5));
        return Contents { text: nodes.string(source, 3), md5 };
    }
    let text = nodes.string(source, 1);
    match text.as_ref().and_then(|text| text.strip_prefix(CHECKSUM_PREFIX)) {
        Some(checksum) => Contents { text: None, md5: checksum.strip_prefix("MD5:").map(str::to_owned) },
        None => Contents { text, md5: None },
    }
}

/// A file that is known to have changed since it was compiled has no text, because the wrong lines would be shown.
/// Nor are SYCL's own headers read, since findings are shown at the user's call.
fn text_of(name: &str, Contents { text, md5 }: Contents, bytes_left: &mut u64) -> Option<Arc<str>> {
    let on_disk = || {
        let path = Some(Path::new(name)).filter(|_| !clscope_names::is_library_file(name))?;
        *bytes_left = bytes_left.checked_sub(path.metadata().ok()?.len())?;
        let bytes = read_regular_file(path)?;
        let is_current = md5.is_none_or(|expected| expected == format!("{:x}", md5::compute(&bytes)));
        is_current.then(|| String::from_utf8_lossy(&bytes).into_owned())
    };
    text.or_else(on_disk).map(Arc::from)
}
