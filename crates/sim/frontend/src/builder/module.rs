//! A module under construction.

use std::thread;

use clscope_ir::{
    AddressSpace, Arena, ArgType, Builtin, Function, Handle, Location, Module, Op, Scope, SourceFile,
    Storage, Type, Variable,
};
use rustc_hash::FxHashMap;

use super::call_graph;
use super::fault::{Blame, Fault, Result, malformed};
use crate::error::Error;

/// Enough for the deepest types and constants that are allowed, in a build without optimisation.
const STACK_BYTES: usize = 8 << 20;

/// Lets a reader fill a module, and then completes and validates it.
///
/// The work is done on a thread of its own, because the host program's thread may have very little stack.
pub(crate) fn build(read: impl FnOnce(&mut ModuleBuilder) -> Result<()> + Send) -> Result<Module, Error> {
    let work = || {
        let mut builder = ModuleBuilder::default();
        builder.module.scopes.push(Scope::default());
        match read(&mut builder).and_then(|()| builder.finish()) {
            Ok(()) => Ok(builder.module),
            Err(fault) => Err(fault.into_error(&builder.module)),
        }
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let worker = worker.map_err(|error| Error::System(format!("cannot start a thread: {error}")))?;
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A module under construction.
#[derive(Default)]
pub(crate) struct ModuleBuilder {
    /// A reader adds its files, scopes, data types, variables and kernels here. It leaves the kernels' sizes and
    /// local variables empty, and adds functions and built-ins only through the methods.
    pub module: Module,
    functions: Arena<Function>,
    builtins: FxHashMap<Builtin, Handle<Builtin>>,
}

impl ModuleBuilder {
    /// Adds the sources of one unit. The first file stands for every place that the debug information does not
    /// name, so there is one even for code that came without sources.
    pub fn add_files(&mut self, files: impl Iterator<Item = SourceFile>) -> Vec<Handle<SourceFile>> {
        let handles = files.map(|file| self.module.files.push(file)).collect();
        if self.module.files.is_empty() {
            self.module.files.push(SourceFile { name: "input.cl".into(), text: None });
        }
        handles
    }

    /// Gives a handle by which a function can be called before it is written.
    pub fn declare_function(&mut self) -> Handle<Function> {
        self.functions.push(Function::default())
    }

    pub(super) fn define_function(&mut self, handle: Handle<Function>, function: Function) {
        self.functions[handle] = function;
    }

    /// The handle of one overload of an OpenCL C built-in.
    pub fn builtin(
        &mut self,
        name: &str,
        parameters: &[ArgType],
        result: Option<Type>,
    ) -> Result<Handle<Builtin>> {
        let builtin = Builtin::new(name, parameters, result).ok_or_else(|| {
            let types: Vec<_> = parameters.iter().map(ArgType::to_string).collect();
            never_defined(format_args!("{name}({})", types.join(", ")), overload_blame(&self.module))
        })?;
        Ok(self.intern(builtin))
    }

    /// The handle of an overload.
    pub fn intern(&mut self, builtin: Builtin) -> Handle<Builtin> {
        *self.builtins.entry(builtin).or_insert_with_key(|builtin| self.module.builtins.push(builtin.clone()))
    }

    /// The one-byte variable with this name that every function of a work-item shares.
    pub fn work_item_variable(&mut self, name: &str, declared: Location) -> Handle<Variable> {
        let Module { variables, work_item_variables, .. } = &mut self.module;
        let known = work_item_variables.iter().copied().find(|&variable| variables[variable].name == name);
        known.unwrap_or_else(|| {
            let variable =
                variables.push(Variable { name: name.to_owned(), ..private_variable(1, 1, declared) });
            work_item_variables.push(variable);
            variable
        })
    }

    fn finish(&mut self) -> Result<()> {
        call_graph::install(&mut self.module, std::mem::take(&mut self.functions))?;
        clscope_ir::validate(&self.module).or_else(malformed)
    }
}

/// A private variable in memory, of which the source says nothing yet.
pub(crate) fn private_variable(size: u64, align: u32, declared: Location) -> Variable {
    Variable {
        name: String::new(),
        space: AddressSpace::Private,
        size,
        align,
        storage: Storage::Memory,
        initializer: None,
        data_type: None,
        declared,
        parameter: None,
    }
}

/// Fails at the first call of an overload that does not exist.
pub(crate) fn require_builtins(module: &Module, exists: impl Fn(&Builtin) -> bool) -> Result<(), Error> {
    let known: Vec<bool> = module.builtins.items().iter().map(exists).collect();
    for instruction in module.functions.items().iter().flat_map(Function::instructions) {
        if let Op::CallBuiltin(callee, _) = instruction.op
            && !known[callee.index()]
        {
            let builtin = &module.builtins[callee];
            let fault = never_defined(builtin, overload_blame(module));
            return Err(fault.at(instruction.location).into_error(module));
        }
    }
    Ok(())
}

/// The fault of calling a function that has no body.
pub(crate) fn never_defined(function: impl std::fmt::Display, blame: Blame) -> Fault {
    let message = match blame {
        Blame::Program => format!("`{function}` is called, but never defined"),
        Blame::Simulator => format!("clscope's simulator does not have the function `{function}`"),
    };
    Fault::new(blame, message)
}

/// Whether any of the sources has this text.
pub(crate) fn mentions(module: &Module, text: &str) -> bool {
    module.files.items().iter().filter_map(|file| file.text.as_ref()).any(|source| source.contains(text))
}

/// Who is to blame for an overloaded function with no definition. If the program declares none, clang did.
pub(crate) fn overload_blame(module: &Module) -> Blame {
    if mentions(module, "overloadable") { Blame::Program } else { Blame::Simulator }
}
