//! What ties the IR to its source: files, locations, scopes and source-level types.

use std::ops::Range;
use std::sync::Arc;

use crate::{AddressSpace, Arena, Handle, Numeric};

/// A source file or header.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceFile {
    /// The name to show: the program's display name, or a header's path as the compiler found it.
    pub name: String,
    /// The text that was compiled. Missing for bitcode, and for names that only `#line` gives.
    pub text: Option<Arc<str>>,
}

impl SourceFile {
    /// The text of a line, counted from 1, without its line ending.
    pub fn line(&self, line: u32) -> Option<&str> {
        self.text.as_deref()?.lines().nth(line.checked_sub(1)? as usize)
    }
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file.
    pub file: Handle<SourceFile>,
    /// The line, from 1. It is 0 only in a module that has no debug information.
    pub line: u32,
    /// The byte in the line, from 1, or 0 if unknown.
    pub column: u32,
    /// The innermost scope around it.
    pub scope: Handle<Scope>,
}

impl Default for Location {
    /// An unknown place. It names the first file and the program's scope, which every module has.
    fn default() -> Self {
        Self { file: Handle::new(0), line: 0, column: 0, scope: Handle::new(0) }
    }
}

/// The program (scope 0), a function's body or a block in it.
///
/// A variable is visible in the scope of its [`declared`](crate::Variable::declared) location, and in every scope
/// nested in that one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// The scope around this one; only the program's has none.
    pub parent: Option<Handle<Scope>>,
    /// Set on a function's body that the producer of the module has inlined. Its parent is the program's scope.
    pub inlined: Option<InlinedCall>,
}

/// A call that the producer of a module has replaced by the function's body.
#[derive(Clone, Debug, PartialEq)]
pub struct InlinedCall {
    /// The name of the function, in the form of [`Function::name`](crate::Function::name).
    pub function: String,
    /// Where it was called. That scope comes before the body's, and may have been inlined too.
    pub call: Location,
}

/// A type as the source declares it.
#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    /// The name as a user would write it: `uint`, `Tally`, `global float *`, `int[2][4]`.
    pub name: String,
    /// `sizeof`.
    pub size: u64,
    /// The structure, with typedefs and qualifiers seen through.
    pub kind: DataKind,
}

/// The structure of a [`DataType`].
#[derive(Clone, Debug, PartialEq)]
pub enum DataKind {
    /// A scalar (width 1) or vector.
    Number(Numeric, u8),
    /// A pointer, with no pointee for `void *`.
    Pointer(AddressSpace, Option<Handle<DataType>>),
    /// An array: its element type and length.
    Array(Handle<DataType>, u64),
    /// A struct.
    Struct(Vec<Member>),
    /// A union.
    Union(Vec<Member>),
    /// An enum: its underlying type and named values.
    Enum(Numeric, Vec<(String, i64)>),
    /// An image, sampler, event or incomplete type.
    Opaque,
}

/// A member of a struct or union.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// The name; empty for an anonymous struct or union.
    pub name: String,
    /// Bytes from the start of the enclosing type.
    pub offset: u64,
    /// The type.
    pub ty: Handle<DataType>,
}

impl DataType {
    /// The bytes that a fully assigned object may leave undefined, in order: gaps between members, the
    /// fourth component of 3-vectors, and whatever some member of a union does not cover.
    ///
    /// Gives `None` if there are more than `limit` runs of such bytes.
    pub fn padding(&self, types: &Arena<DataType>, limit: u64) -> Option<Vec<Range<u64>>> {
        let shifted = |ty: Handle<DataType>, by: u64| {
            Some(types[ty].padding(types, limit)?.into_iter().map(move |gap| gap.start + by..gap.end + by))
        };
        let mut gaps = Vec::new();
        match &self.kind {
            DataKind::Number(numeric, 3) => gaps.push(3 * u64::from(numeric.size())..self.size),
            DataKind::Array(element, length) => {
                let (stride, inner) = (types[*element].size, types[*element].padding(types, limit)?);
                let count = length.checked_mul(inner.len() as u64).filter(|&count| count <= limit)?;
                let starts = (0..count.min(*length)).map(|index| index * stride);
                gaps.extend(starts.flat_map(|at| inner.iter().map(move |gap| gap.start + at..gap.end + at)));
            }
            DataKind::Struct(members) => {
                let mut end = 0;
                for member in members {
                    gaps.push(end..member.offset);
                    gaps.extend(shifted(member.ty, member.offset)?);
                    end = member.offset + types[member.ty].size;
                }
                gaps.push(end..self.size);
            }
            DataKind::Union(members) => {
                for member in members {
                    gaps.extend(shifted(member.ty, 0)?);
                    gaps.push(types[member.ty].size..self.size);
                }
            }
            _ => {}
        }
        gaps.retain(|gap| !gap.is_empty());
        gaps.sort_by_key(|gap| gap.start);
        gaps.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        (gaps.len() as u64 <= limit).then_some(gaps)
    }
}
