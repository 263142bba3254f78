//! A loaded program.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use clscope_findings::ObjectKind;
use clscope_ir::{AddressSpace, Handle, Module, Variable};

use super::inputs::Inputs;
use crate::check::KernelMemo;
use crate::lanes::simd::DefaultFloatMode;
use crate::memory::{Allocation, Binding, HostWrites, KernelAccess, OutOfMemory};
use crate::prepare::code::Code;
use crate::prepare::{Markers, Subnormals, Tracing, prepare};

/// A kernel once it has been prepared, or what about it is unsupported.
type Prepared = OnceLock<Result<Code, String>>;

/// A kernel's preparations, by their markers and their tracing.
type Preparations = [[Prepared; 2]; 3];

/// A module with its program-scope variables. Each kernel is prepared at its first launch.
pub struct Program {
    module: Arc<Module>,
    variables: BTreeMap<Handle<Variable>, Binding>,
    subnormals: Subnormals,
    /// Six preparations of each kernel: one for each kind of [`Markers`], and each of those without and with the
    /// tracing of NaNs.
    kernels: Vec<Preparations>,
    memos: Vec<KernelMemo>,
}

impl Program {
    /// Creates and initialises the program-scope variables.
    pub fn new(module: Arc<Module>) -> Result<Self, OutOfMemory> {
        let mut variables = BTreeMap::new();
        for (handle, variable) in
            module.variables.iter().filter(|(_, variable)| variable.initializer.is_some())
        {
            // A variable with static storage starts out defined, and stays so because stores are checked.
            let allocation =
                Allocation::owned(variable.size as usize, variable.align as usize, HostWrites::Unseen)?;
            let constant = variable.space == AddressSpace::Constant;
            let access = if constant { KernelAccess::ReadOnly } else { KernelAccess::ReadWrite };
            variables
                .insert(handle, Binding { kind: ObjectKind::Variable, access, ..Binding::whole(allocation) });
        }
        let kernels = module.kernels.iter().map(|_| Default::default()).collect();
        let memos = module.kernels.iter().map(|_| Default::default()).collect();
        let program = Self { module, variables, subnormals: Subnormals::Kept, kernels, memos };
        program
            .variables
            .iter()
            .for_each(|(&handle, it)| it.allocation.write(0, &program.first_value(handle)));
        Ok(program)
    }

    /// Sets how the program treats subnormal numbers. No kernel may have been launched yet.
    pub fn with_subnormals(self, subnormals: Subnormals) -> Self {
        Self { subnormals, ..self }
    }

    /// The module.
    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// The memory of the program-scope variable that the host knows by this name.
    pub fn host_variable(&self, name: &str) -> Option<&Arc<Allocation>> {
        let (_, variable) = self.module.host_variables.iter().find(|(known, _)| known == name)?;
        Some(&self.variables.get(variable)?.allocation)
    }

    /// Whether a kernel reads pointers from memory or makes them from integers.
    pub fn follows_pointers(&self, kernel: usize) -> bool {
        self.code(kernel, Markers::Omitted).is_ok_and(|code| code.effects.follows_pointers)
    }

    /// Whether a kernel may write through its argument at `index`.
    pub fn may_write(&self, kernel: usize, index: usize) -> bool {
        self.code(kernel, Markers::Omitted).is_ok_and(|code| code.effects.written.contains(index))
    }

    /// The name of a program-scope variable that no longer had its initial value when `inputs` were taken, if
    /// there is one.
    pub fn changed_variable(&self, inputs: &Inputs) -> Option<&str> {
        let mut writable =
            self.variables.iter().filter(|(_, binding)| binding.access == KernelAccess::ReadWrite);
        let changed = writable.find(|&(&handle, binding)| {
            let (mut now, size) = (vec![0; binding.allocation.size()], binding.allocation.size());
            inputs.of(&binding.allocation).read(0, &mut now);
            let mut first = self.first_value(handle);
            first.resize(size, 0);
            now != first
        });
        changed.map(|(&handle, _)| &*self.module.variables[handle].name)
    }

    /// The initial bytes of a variable, as far as its initializer gives them. The rest are zeros.
    fn first_value(&self, handle: Handle<Variable>) -> Vec<u8> {
        let Some(initializer) = &self.module.variables[handle].initializer else { return Vec::new() };
        let mut bytes = initializer.bytes.to_vec();
        for relocation in &initializer.relocations {
            let address = self.variables[&relocation.target]
                .allocation
                .address()
                .wrapping_add_signed(relocation.offset);
            let place = relocation.at as usize..relocation.at as usize + 8;
            bytes.resize(bytes.len().max(place.end), 0);
            bytes[place].copy_from_slice(&address.to_le_bytes());
        }
        bytes
    }

    /// The same program with variables of its own, if it has any that kernels can change.
    pub(super) fn with_own_variables(&self) -> Result<Option<Self>, OutOfMemory> {
        let has_state = self.variables.values().any(|binding| binding.access == KernelAccess::ReadWrite);
        has_state.then(|| Ok(Self::new(self.module.clone())?.with_subnormals(self.subnormals))).transpose()
    }

    /// The same program with the same variables, in which a kernel has been prepared in another way.
    pub(super) fn with_code(&self, kernel: usize, markers: Markers, code: Code) -> Self {
        let Self { module, variables, subnormals, .. } = self;
        let mut kernels: Vec<Preparations> = module.kernels.iter().map(|_| Default::default()).collect();
        kernels[kernel][markers as usize][Tracing::Off as usize] = Ok(code).into();
        let memos = module.kernels.iter().map(|_| Default::default()).collect();
        Self { module: module.clone(), variables: variables.clone(), subnormals: *subnormals, kernels, memos }
    }

    pub(super) fn subnormals(&self) -> Subnormals {
        self.subnormals
    }

    pub(super) fn address_of(&self, variable: Handle<Variable>) -> u64 {
        self.variables[&variable].allocation.address()
    }

    /// The prepared kernel, or what about it is unsupported.
    pub(crate) fn code(&self, kernel: usize, markers: Markers) -> Result<&Code, String> {
        self.traced_code(kernel, markers, Tracing::Off)
    }

    /// Like [`Self::code`], but the kernel can also be prepared to follow each NaN and infinity.
    pub(crate) fn traced_code(
        &self,
        kernel: usize,
        markers: Markers,
        tracing: Tracing,
    ) -> Result<&Code, String> {
        let code = self.kernels[kernel][markers as usize][tracing as usize].get_or_init(|| {
            // Constants are folded here, and must be rounded as they would be in a launch.
            let _mode = DefaultFloatMode::enter();
            prepare(
                &self.module,
                &self.module.kernels[kernel],
                (markers, self.subnormals, tracing),
                &|variable| self.address_of(variable),
            )
        });
        code.as_ref().map_err(String::clone)
    }

    /// What the checks have worked out about a kernel.
    pub(crate) fn memo(&self, kernel: usize) -> &KernelMemo {
        &self.memos[kernel]
    }

    /// The memory of each global and constant variable.
    pub(crate) fn variables(&self) -> &BTreeMap<Handle<Variable>, Binding> {
        &self.variables
    }
}
