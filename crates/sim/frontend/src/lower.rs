//! Links compiled units and turns them into IR.

use clscope_ir::Module;

use crate::binary::Unit;

pub(crate) fn lower(_units: &[std::sync::Arc<Unit>]) -> Result<Module, String> {
    Err("error: the LLVM reader is not there yet\n".into())
}
