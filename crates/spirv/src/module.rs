//! A module's header, and the division of its words into instructions.

use spirv::MAGIC_NUMBER;

use crate::instruction::{Damage, Instruction};

const HEADER_WORDS: usize = 5;

/// Whether these bytes begin as a module does, in either byte order.
pub fn is_spirv(bytes: &[u8]) -> bool {
    [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic))
}

/// A module of which only the header has been checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub(crate) words: Vec<u32>,
}

impl Module {
    /// Reads words in either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Damage> {
        let (words, rest) = bytes.as_chunks();
        if !is_spirv(bytes) {
            let reason = format!("it is not the magic number {MAGIC_NUMBER:#010x}, so this is not SPIR-V");
            return Err(Damage { word: 0, reason });
        }
        if words.len() < HEADER_WORDS || !rest.is_empty() {
            let place = if rest.is_empty() { "its header" } else { "this word" };
            let reason = format!("the module has {} bytes, and ends in the middle of {place}", bytes.len());
            return Err(Damage { word: words.len(), reason });
        }
        let read =
            if words[0] == MAGIC_NUMBER.to_le_bytes() { u32::from_le_bytes } else { u32::from_be_bytes };
        Ok(Self { words: words.iter().map(|&word| read(word)).collect() })
    }

    /// The module in little-endian byte order.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// The major and the minor version of SPIR-V.
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    /// The number that all ids must be below. A damaged module can give any, so it is no size to allocate.
    pub fn bound(&self) -> u32 {
        self.words[3]
    }

    /// The number of words.
    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// Every instruction.
    pub fn instructions(&self) -> Instructions<'_> {
        Instructions { words: &self.words, position: HEADER_WORDS }
    }

    /// The instructions that follow one.
    pub fn instructions_after(&self, instruction: Instruction<'_>) -> Instructions<'_> {
        Instructions { words: &self.words, position: instruction.end() }
    }
}

/// The instructions of a module, which end after the first whose length is wrong.
pub struct Instructions<'a> {
    words: &'a [u32],
    position: usize,
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Result<Instruction<'a>, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        let (&first, rest) = self.words.get(self.position..)?.split_first()?;
        let (length, position) = ((first >> 16) as usize, self.position);
        let instruction = Instruction { position, opcode: first as u16, operands: &[] };
        let Some(operands) = length.checked_sub(1).and_then(|count| rest.get(..count)) else {
            self.position = self.words.len();
            let predicate = match length {
                0 => "has a length of 0 words".to_owned(),
                _ => format!("has a length of {length} words, but the module ends after {}", rest.len() + 1),
            };
            return Some(Err(instruction.damage(&predicate)));
        };
        self.position += length;
        Some(Ok(Instruction { operands, ..instruction }))
    }
}
