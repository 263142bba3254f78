//! One instruction, whose operands are checked as they are asked for.

use std::fmt;

use spirv::Op;

/// What is wrong with a module, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("word {word} of the SPIR-V module: {reason}")]
pub struct Damage {
    /// The position of the word at fault, or of its instruction, counted from 0.
    pub word: usize,
    /// The rest of the sentence.
    pub reason: String,
}

/// An instruction of a [`Module`](crate::Module). `Display` gives the name of its opcode.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    /// The position of its first word.
    pub position: usize,
    /// The number of its opcode.
    pub opcode: u16,
    /// The words after the first.
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// The opcode, if the grammar has it.
    pub fn op(self) -> Option<Op> {
        Op::from_u32(self.opcode.into())
    }

    /// The position of the instruction after it.
    pub fn end(self) -> usize {
        self.position + 1 + self.operands.len()
    }

    /// An operand, counted from 0.
    pub fn word(self, index: usize) -> Result<u32, Damage> {
        self.operands.get(index).copied().ok_or_else(|| self.damage("has too few operands"))
    }

    /// The operands from one on.
    pub fn words_from(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The string that starts at an operand, and the index of the operand after it.
    pub fn string(self, index: usize) -> Result<(String, usize), Damage> {
        let words = self.words_from(index);
        let bytes: Vec<_> =
            words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&it| it != 0).collect();
        if bytes.len() == 4 * words.len() {
            return Err(self.damage("has a string without an end"));
        }
        Ok((String::from_utf8_lossy(&bytes).into_owned(), index + bytes.len() / 4 + 1))
    }

    pub(crate) fn damage(self, predicate: &str) -> Damage {
        Damage { word: self.position, reason: format!("{self} {predicate}") }
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op() {
            Some(op) => write!(f, "Op{op:?}"),
            None => write!(f, "opcode {}", self.opcode),
        }
    }
}
