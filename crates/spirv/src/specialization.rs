//! Gives a specialization constant another value, by changing its default in the module.
//!
//! The result is a module like any other, so a program binary or a saved launch needs nothing beside it.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, Op};

use crate::module::Module;

/// Why a constant cannot be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecializationError {
    /// No constant has that `SpecId`.
    #[error("the module has no specialization constant with that id")]
    NoSuchId,
    /// The constant has this size in bytes, and the value another.
    #[error("the constant has a size of {0}")]
    WrongSize(usize),
}

/// A specialization constant's instruction.
struct Constant {
    position: usize,
    size: usize,
    is_boolean: bool,
}

impl Module {
    /// Sets the constants that have this `SpecId`, as `clSetProgramSpecializationConstant` does.
    pub fn specialize(&mut self, spec_id: u32, value: &[u8]) -> Result<(), SpecializationError> {
        let constants = self.constants_with(spec_id);
        if constants.is_empty() {
            return Err(SpecializationError::NoSuchId);
        }
        if let Some(other) = constants.iter().find(|constant| constant.size != value.len()) {
            return Err(SpecializationError::WrongSize(other.size));
        }
        for Constant { position, is_boolean, .. } in constants {
            if is_boolean {
                let op = if value == [0] { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                self.words[position] = self.words[position] & 0xffff_0000 | op as u32;
                continue;
            }
            for (word, bytes) in self.words[position + 3..].iter_mut().zip(value.chunks(4)) {
                *word = bytes.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte));
            }
        }
        Ok(())
    }

    /// Damage is passed over here, since building the module reports it.
    fn constants_with(&self, spec_id: u32) -> Vec<Constant> {
        let (mut decorated, mut sizes, mut constants) = (HashSet::new(), HashMap::new(), Vec::new());
        for instruction in self.instructions().flatten() {
            let position = instruction.position;
            match (instruction.op(), instruction.operands) {
                (Some(Op::Function), _) => break,
                (Some(Op::Decorate), &[target, kind, id])
                    if kind == Decoration::SpecId as u32 && id == spec_id =>
                {
                    decorated.insert(target);
                }
                (Some(Op::GroupDecorate), [group, targets @ ..]) if decorated.contains(group) => {
                    decorated.extend(targets);
                }
                (Some(Op::TypeInt | Op::TypeFloat), &[id, bits, ..]) => {
                    sizes.insert(id, bits.div_ceil(8) as usize);
                }
                (Some(Op::SpecConstantTrue | Op::SpecConstantFalse), [_, id]) if decorated.contains(id) => {
                    constants.push(Constant { position, size: 1, is_boolean: true });
                }
                (Some(Op::SpecConstant), [ty, id, literal @ ..]) if decorated.contains(id) => {
                    let size = sizes.get(ty).filter(|size| size.div_ceil(4) == literal.len());
                    constants.extend(size.map(|&size| Constant { position, size, is_boolean: false }));
                }
                _ => {}
            }
        }
        constants
    }
}
