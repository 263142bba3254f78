//! The functions that kernels reach, each of which is translated once.

use std::collections::VecDeque;
use std::hash::Hash;

use clscope_ir::{Function, Handle};
use rustc_hash::FxHashMap;

use crate::builder::ModuleBuilder;

/// Where the structs are that a function is passed by value. A kernel with such a parameter that is also called as
/// a function is translated once for each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum StructArguments {
    /// In the caller's private memory.
    FromCaller,
    /// In constant memory, where the host has put them.
    FromHost,
}

/// A function that is yet to be translated.
pub(crate) struct Request<Symbol> {
    pub symbol: Symbol,
    pub structs: StructArguments,
    pub handle: Handle<Function>,
}

/// The functions that have been asked for, by the symbols of the input language.
pub(crate) struct Requests<Symbol> {
    handles: FxHashMap<(Symbol, StructArguments), Handle<Function>>,
    pending: VecDeque<Request<Symbol>>,
}

impl<Symbol: Copy + Eq + Hash> Requests<Symbol> {
    pub fn new() -> Self {
        Self { handles: FxHashMap::default(), pending: VecDeque::new() }
    }

    /// The handle of a function, which is queued for translation the first time it is asked for.
    pub fn request(
        &mut self,
        builder: &mut ModuleBuilder,
        symbol: Symbol,
        structs: StructArguments,
    ) -> Handle<Function> {
        *self.handles.entry((symbol, structs)).or_insert_with(|| {
            let handle = builder.declare_function();
            self.pending.push_back(Request { symbol, structs, handle });
            handle
        })
    }

    pub fn next(&mut self) -> Option<Request<Symbol>> {
        self.pending.pop_front()
    }
}
