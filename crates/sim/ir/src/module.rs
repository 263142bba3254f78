//! A whole program, and its variables.

use crate::{
    AddressSpace, Arena, Builtin, DataType, Function, Handle, InlinedCall, Kernel, Location, Scope,
    SourceFile,
};

/// A linked program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The kernels, in source order.
    pub kernels: Vec<Kernel>,
    /// The functions that some kernel can reach. A callee always comes before its callers.
    pub functions: Arena<Function>,
    /// The built-in overloads that those functions call.
    pub builtins: Arena<Builtin>,
    /// Every variable, in every address space.
    pub variables: Arena<Variable>,
    /// The private variables that are in no function's frame. Each lasts as long as its work-item.
    pub work_item_variables: Vec<Handle<Variable>>,
    /// The program-scope variables that the host can read and write, each with the name that the host gives.
    pub host_variables: Vec<(String, Handle<Variable>)>,
    /// The program's source first, then headers.
    pub files: Arena<SourceFile>,
    /// The program's scope first, then functions' and blocks'.
    pub scopes: Arena<Scope>,
    /// Source-level types.
    pub data_types: Arena<DataType>,
}

impl Module {
    /// The kernel of that name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// The inlined calls that a place lies in, from the innermost. The last of them is made by the function that
    /// holds the instruction.
    pub fn inlined_calls(&self, location: Location) -> impl Iterator<Item = &InlinedCall> {
        let around = |location: Location| {
            let mut scopes = std::iter::successors(Some(location.scope), |&scope| self.scopes[scope].parent);
            scopes.find_map(|scope| self.scopes[scope].inlined.as_ref())
        };
        std::iter::successors(around(location), move |inner| around(inner.call))
    }
}

/// A variable of the source, a string literal or a temporary of the compiler's.
///
/// A private one exists once per work-item, a local one once per work-group, and a global or constant
/// one once per program.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The name in the source; empty for literals and temporaries.
    pub name: String,
    /// Never `Generic`.
    pub space: AddressSpace,
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes, a power of two.
    pub align: u32,
    /// Where the value lives, and for how long.
    pub storage: Storage,
    /// The first contents: present for every global and constant variable, and for no other.
    pub initializer: Option<Initializer>,
    /// The declared type, where debug information gives it.
    pub data_type: Option<Handle<DataType>>,
    /// The declaration, and with it the scope.
    pub declared: Location,
    /// For a function's parameter, its position from 0.
    pub parameter: Option<u32>,
}

/// Where a [`Variable`]'s value lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// In memory. A private variable is undefined when its function is entered, and ends at the return.
    Memory,
    /// In private memory, from a [`LifetimeStart`](crate::Op::LifetimeStart) until a
    /// [`LifetimeEnd`](crate::Op::LifetimeEnd) or the function's return.
    Scoped,
    /// In SSA values: it has no address. It holds the value of the last [`Assign`](crate::Op::Assign)
    /// that the work-item ran, and is undefined before the first.
    Promoted,
}

/// The first contents of a global or constant variable. All of it is defined.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Initializer {
    /// The leading bytes; the rest of the variable is zero.
    pub bytes: Vec<u8>,
    /// Pointers to write over them.
    pub relocations: Vec<Relocation>,
}

/// A pointer to a variable, inside an [`Initializer`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relocation {
    /// Where the pointer's 8 bytes start.
    pub at: u64,
    /// The global or constant variable pointed to.
    pub target: Handle<Variable>,
    /// Bytes from the start of `target`.
    pub offset: i64,
}
