//! Constant subscripts outside an array, as clang warns of them.
//!
//! In a constant address, LLVM's indices are not the source's subscripts. Older versions rewrite
//! `tile[0][5]` of a `local int tile[2][4]` as `tile[1][1]`, which hides a bug, and the innocent
//! `(&tile[1][0])[-1]` as `tile[1][-1]`, which invents one. So the warnings are kept with the assembly,
//! as comments, and decide which constant addresses get a check. clang's bounds sanitizer could tell too,
//! but it doubles the blocks of every program.

const COMMENT: &str = "; clscope.overrun ";

/// A subscript that clang has warned of.
#[derive(Debug, PartialEq)]
pub(crate) struct Overrun<'a> {
    pub file: &'a str,
    pub line: u32,
    pub index: i64,
}

impl<'a> Overrun<'a> {
    /// Reads `FILE:LINE:COLUMN: warning: array index N is ...`.
    pub fn from_warning(text: &'a str) -> Option<Self> {
        let (place, rest) = text.split_once(": warning: array index ")?;
        let (index, _) = rest.split_once(" is ")?;
        let (file, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
        Some(Self { file, line: line.parse().ok()?, index: index.parse().ok()? })
    }

    /// Whether this subscript, of an array of `length`, could have become LLVM's `index`.
    pub fn explains(&self, index: i64, length: u64) -> bool {
        let is_outside = self.index.cast_unsigned() >= length;
        is_outside && (self.index == index || self.index.checked_rem(length.cast_signed()) == Some(index))
    }

    pub fn to_comment(&self) -> String {
        format!("{COMMENT}{} {} {}\n", self.index, self.line, self.file)
    }

    pub fn from_comment(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix(COMMENT)?.splitn(3, ' ');
        Some(Self {
            index: parts.next()?.parse().ok()?,
            line: parts.next()?.parse().ok()?,
            file: parts.next()?,
        })
    }
}
