//! The program-scope variables that the host can find by a name, as SYCL's `device_global` needs.

use spirv::{Decoration, Op};

use crate::module::Module;

/// `HostAccessINTEL` in the draft of its extension, which Intel's compiler still emits.
const DRAFT_HOST_ACCESS: u32 = 6147;

/// A variable that has the decoration `HostAccessINTEL`.
pub struct HostVariable {
    pub id: u32,
    /// What the host calls it.
    pub name: String,
}

impl Module {
    /// Damage is passed over here, since building the module reports it.
    pub fn host_variables(&self) -> Vec<HostVariable> {
        let declarations = self.instructions().flatten().take_while(|it| it.op() != Some(Op::Function));
        let variables =
            declarations.filter_map(|instruction| match (instruction.op(), instruction.operands) {
                (Some(Op::Decorate), &[id, kind, ..])
                    if kind == Decoration::HostAccessINTEL as u32 || kind == DRAFT_HOST_ACCESS =>
                {
                    Some(HostVariable { id, name: instruction.string(3).ok()?.0 })
                }
                _ => None,
            });
        variables.collect()
    }
}
