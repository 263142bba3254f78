//! Finds the variables of a SPIR-V module that outlast a launch.

use std::collections::HashSet;

use clscope_spirv::Module;
use spirv::{Decoration, Op, StorageClass};

/// From this version on, an entry point lists every variable that it uses.
const FULL_INTERFACES: (u8, u8) = (1, 4);

/// Who may have changed a variable before a launch.
#[derive(Clone, Copy)]
pub enum Writer {
    /// An earlier launch.
    Launch,
    /// The host too, by a function that clscope does not follow.
    Host,
}

/// The name of a global variable that `kernel` may use and that is not constant, and who can write it.
pub fn variable_of(module: &Module, kernel: &str) -> Option<(String, Writer)> {
    let declarations = || module.instructions().flatten().take_while(|it| it.op() != Some(Op::Function));
    let (mut fixed, mut variables, mut interface) = (HashSet::new(), Vec::new(), None);
    for instruction in declarations() {
        match (instruction.op(), instruction.operands) {
            (Some(Op::EntryPoint), _) if module.version() >= FULL_INTERFACES => {
                let used = instruction.string(2).ok().filter(|(name, _)| name == kernel);
                interface = interface.or(used.map(|(_, next)| instruction.words_from(next)));
            }
            (Some(Op::Decorate), &[target, kind, ..])
                if kind == Decoration::Constant as u32 || kind == Decoration::BuiltIn as u32 =>
            {
                fixed.insert(target);
            }
            (Some(Op::Variable), &[_, id, class, ..]) if class == StorageClass::CrossWorkgroup as u32 => {
                variables.push(id);
            }
            _ => {}
        }
    }
    variables.retain(|id| !fixed.contains(id) && interface.is_none_or(|used| used.contains(id)));
    let first = *variables.first()?;
    let of_host: HashSet<_> = module.host_variables().into_iter().map(|variable| variable.id).collect();
    let (id, writer) = match variables.iter().find(|id| of_host.contains(id)) {
        Some(&id) => (id, Writer::Host),
        None => (first, Writer::Launch),
    };
    let name = declarations().find(|it| it.op() == Some(Op::Name) && it.word(0) == Ok(id));
    let name = name.and_then(|name| name.string(1).ok()).map_or_else(|| format!("%{id}"), |(name, _)| name);
    Some((clscope_names::function_name(&name).into_owned(), writer))
}
