//! Tells which variables are declared `const`, and where their initializers end.
//!
//! clang's code initialises such a variable with ordinary stores, like those of a program that casts the `const` away.
//! Only their places in the source tell the two apart.

use clscope_ir::{Handle, Location, Module, Variable};
use rustc_hash::FxHashMap;

/// A line and a column.
type Position = (u32, u32);

/// The `const` variables that one function has named so far.
#[derive(Default)]
pub(crate) struct Constants(FxHashMap<Handle<Variable>, End>);

/// Where a variable's initializer ends.
#[derive(Clone, Copy)]
enum End {
    NotLookedFor,
    /// It has its value before the function's code runs.
    BeforeEntry,
    At(Position),
    /// The source is not at hand.
    Unknown,
}

impl Constants {
    /// Notes a private variable that is declared `const`.
    pub fn declare(&mut self, handle: Handle<Variable>, variable: &Variable) {
        self.0
            .insert(handle, if variable.parameter.is_some() { End::BeforeEntry } else { End::NotLookedFor });
    }

    /// Notes a `const` variable at program scope.
    pub fn declare_static(&mut self, handle: Handle<Variable>) {
        self.0.insert(handle, End::BeforeEntry);
    }

    /// Whether code at a location may only read a variable.
    pub fn is_read_only(&mut self, module: &Module, handle: Handle<Variable>, at: Location) -> bool {
        let Some(end) = self.0.get_mut(&handle) else { return false };
        let variable @ Variable { declared, .. } = &module.variables[handle];
        // A scalar is initialised at its name, which spares most variables the search.
        let is_later = at.file == declared.file && (at.line, at.column) > (declared.line, declared.column);
        if is_later && matches!(end, End::NotLookedFor) {
            *end = end_of_declaration(module, variable).map_or(End::Unknown, End::At);
        }
        match *end {
            End::BeforeEntry => true,
            End::At(end) => is_later && (at.line, at.column) > end,
            End::NotLookedFor | End::Unknown => false,
        }
    }
}

/// Whether `code` starts with a name that one of the module's files has a `#define` for.
fn starts_with_macro(module: &Module, code: &[u8]) -> bool {
    fn first_word(text: &[u8]) -> &[u8] {
        text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').next().unwrap_or_default()
    }
    let texts = module.files.items().iter().filter_map(|file| file.text.as_deref());
    let mut definitions = texts
        .flat_map(str::lines)
        .filter_map(|line| line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("define"));
    definitions.any(|definition| first_word(definition.trim_start().as_bytes()) == first_word(code))
}

/// The first semicolon after a variable's name that is in no brackets, comment or literal.
///
/// If a macro declares the variable, the macro's name stands at its place. That semicolon is then the declaration's, or
/// a later one.
fn end_of_declaration(module: &Module, Variable { name, declared, .. }: &Variable) -> Option<Position> {
    let lines = (1..).zip(module.files[declared.file].text.as_deref()?.lines());
    // `closer` is what ends the comment or the literal that is being skipped.
    let (mut depth, mut closer) = (0_i32, None::<&[u8]>);
    for (number, line) in lines.skip(declared.line.checked_sub(1)? as usize) {
        let mut rest = line.as_bytes();
        if number == declared.line {
            rest = rest
                .get(declared.column.checked_sub(1)? as usize..)
                .filter(|it| it.starts_with(name.as_bytes()) || starts_with_macro(module, it))?;
        }
        while !rest.is_empty() {
            let mut length = 1;
            match (closer, rest) {
                (Some(end), _) if rest.starts_with(end) => (closer, length) = (None, end.len()),
                (Some([_]), [b'\\', _, ..]) => length = 2,
                (Some(_), _) => {}
                (None, [b'/', b'/', ..]) => break,
                (None, [b'/', b'*', ..]) => (closer, length) = (Some(b"*/".as_slice()), 2),
                (None, [b'"' | b'\'', ..]) => closer = Some(&rest[..1]),
                (None, [b'(' | b'{', ..]) => depth += 1,
                (None, [b')' | b'}', ..]) => depth -= 1,
                (None, [b';', ..]) if depth <= 0 => {
                    return Some((number, (line.len() - rest.len() + 1) as u32));
                }
                (None, _) => {}
            }
            rest = &rest[length..];
        }
    }
    None
}
