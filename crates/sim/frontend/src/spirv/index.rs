//! Where everything outside the functions of one module is.

use clscope_spirv::{Damage, Instruction, Module};
use rustc_hash::FxHashMap;
use spirv::{Decoration, ExecutionMode, FunctionParameterAttribute, LinkageType, Op, SourceLanguage};

use super::faults::{invalid, within};
use crate::builder::{Result, unsupported};

/// The most decorations of one id. Groups could otherwise make their number quadratic in the module's size.
const MAX_DECORATIONS: usize = 64;

/// The linkage type that llvm-spirv gives to some helper functions of its own, although SPIR-V has no such type.
const INTERNAL_LINKAGE: u32 = 0x7fff_fffe;

/// The number by which a module names a type, a value, a block or a function.
pub(super) type Id = u32;

/// A set of extended instructions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ExtendedSet {
    OpenCl,
    Debug(DebugDialect),
    /// Its instructions have no effect.
    NonSemantic,
    Unknown,
}

/// A form of debug information.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DebugDialect {
    /// `OpenCL.DebugInfo.100`, and `SPIRV.debug` before it. Numbers are literals.
    OpenCl,
    /// `NonSemantic.Shader.DebugInfo.100`. Numbers are the ids of constants.
    Shader100,
    /// `NonSemantic.Shader.DebugInfo.200`, which adds some operands.
    Shader200,
}

pub(super) struct EntryPoint<'a> {
    pub instruction: Instruction<'a>,
    pub function: Id,
    pub name: String,
}

pub(super) struct Linkage<'a> {
    pub instruction: Instruction<'a>,
    pub name: String,
    pub kind: LinkageType,
}

pub(super) struct Index<'a> {
    pub module: &'a Module,
    pub capabilities: Vec<Instruction<'a>>,
    pub memory_model: Option<Instruction<'a>>,
    pub entry_points: Vec<EntryPoint<'a>>,
    /// Each `OpSource`.
    pub sources: Vec<Instruction<'a>>,
    /// The variables outside functions.
    pub variables: Vec<Id>,
    /// The extended instructions outside functions.
    pub debug_nodes: Vec<Id>,
    pub linkage: FxHashMap<Id, Linkage<'a>>,
    /// Whether it has integers of other sizes than 8, 16, 32 and 64 bits.
    pub has_odd_integers: bool,
    pub has_packed_structs: bool,
    definitions: FxHashMap<Id, Instruction<'a>>,
    names: FxHashMap<Id, Instruction<'a>>,
    decorations: FxHashMap<Id, Vec<Instruction<'a>>>,
    modes: FxHashMap<Id, Vec<Instruction<'a>>>,
    sets: FxHashMap<Id, ExtendedSet>,
}

impl<'a> Index<'a> {
    pub fn new(module: &'a Module) -> Result<Self> {
        let (capabilities, memory_model, entry_points, sources, variables, debug_nodes) = Default::default();
        let (linkage, definitions, names, decorations, modes, sets) = Default::default();
        let mut index = Self {
            module,
            capabilities,
            memory_model,
            entry_points,
            sources,
            variables,
            debug_nodes,
            linkage,
            has_odd_integers: false,
            has_packed_structs: false,
            definitions,
            names,
            decorations,
            modes,
            sets,
        };
        let mut open_function = None;
        for instruction in module.instructions() {
            let instruction = instruction?;
            match (instruction.op(), open_function) {
                (Some(Op::FunctionEnd), Some(_)) => open_function = None,
                (Some(Op::Function), Some(_)) => break,
                (_, Some(_)) | (None, _) => {}
                (Some(op), None) => {
                    within(instruction, || index.add(op, instruction))?;
                    open_function = (op == Op::Function).then_some(instruction);
                }
            }
        }
        match open_function {
            Some(function) => within(function, || invalid("the function has no OpFunctionEnd")),
            None if index.memory_model.is_none() => {
                let reason = "the module ends without an OpMemoryModel".to_owned();
                Err(Damage { word: module.word_count(), reason }.into())
            }
            None => Ok(index),
        }
    }

    fn add(&mut self, op: Op, instruction: Instruction<'a>) -> Result<()> {
        let first = || instruction.word(0);
        match op {
            Op::Capability => self.capabilities.push(instruction),
            Op::MemoryModel => self.memory_model = Some(instruction),
            Op::Source => self.sources.push(instruction),
            Op::EntryPoint => {
                let (function, name) = (instruction.word(1)?, instruction.string(2)?.0);
                self.entry_points.push(EntryPoint { instruction, function, name });
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(first()?).or_default().push(instruction)
            }
            Op::Name => _ = self.names.insert(first()?, instruction),
            Op::Decorate | Op::DecorateId => self.decorate(first()?, instruction)?,
            Op::GroupDecorate => {
                for decoration in self.decorations.get(&first()?).cloned().unwrap_or_default() {
                    instruction
                        .words_from(1)
                        .iter()
                        .try_for_each(|&target| self.decorate(target, decoration))?;
                }
            }
            Op::ExtInstImport => {
                self.sets.insert(first()?, extended_set(&instruction.string(1)?.0));
                self.define(first()?, instruction)?;
            }
            // These continue the instruction before them, or declare an id that another defines.
            Op::TypeForwardPointer
            | Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL => {}
            _ if op.is_type() || op == Op::String => {
                self.has_odd_integers |=
                    op == Op::TypeInt && ![8, 16, 32, 64].contains(&instruction.word(1)?);
                self.define(first()?, instruction)?;
            }
            Op::Variable => {
                self.variables.push(instruction.word(1)?);
                self.define(instruction.word(1)?, instruction)?;
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                self.debug_nodes.push(instruction.word(1)?);
                self.define(instruction.word(1)?, instruction)?;
            }
            _ if op.is_constant()
                || matches!(op, Op::Undef | Op::Function | Op::ConstantFunctionPointerINTEL) =>
            {
                self.define(instruction.word(1)?, instruction)?;
            }
            Op::Label | Op::FunctionParameter | Op::FunctionEnd => return invalid("no function has begun"),
            _ => {}
        }
        Ok(())
    }

    fn define(&mut self, id: Id, instruction: Instruction<'a>) -> Result<()> {
        self.check_new(id)?;
        self.definitions.insert(id, instruction);
        Ok(())
    }

    /// Checks an id that is about to be defined, here or in a function.
    pub fn check_new(&self, id: Id) -> Result<()> {
        match self.module.bound() {
            bound if id == 0 || id >= bound => {
                invalid(format_args!("%{id} is outside the header's bound of {bound}"))
            }
            _ if self.definitions.contains_key(&id) => invalid(format_args!("%{id} is defined twice")),
            _ => Ok(()),
        }
    }

    fn decorate(&mut self, target: Id, instruction: Instruction<'a>) -> Result<()> {
        match Decoration::from_u32(instruction.word(1)?) {
            Some(Decoration::LinkageAttributes) => {
                let (name, next) = instruction.string(2)?;
                match instruction.word(next)? {
                    INTERNAL_LINKAGE => {}
                    number if let Some(kind) = LinkageType::from_u32(number) => {
                        self.linkage.insert(target, Linkage { instruction, name, kind });
                    }
                    number => return invalid(format_args!("there is no linkage type {number}")),
                }
                return Ok(());
            }
            Some(Decoration::CPacked) => self.has_packed_structs = true,
            _ => {}
        }
        let decorations = self.decorations.entry(target).or_default();
        if decorations.len() == MAX_DECORATIONS {
            return unsupported(format_args!("more than {MAX_DECORATIONS} decorations of one id"));
        }
        decorations.push(instruction);
        Ok(())
    }

    /// The instruction outside the functions that defines an id. For a function, that is its `OpFunction`.
    pub fn find(&self, id: Id) -> Option<Instruction<'a>> {
        self.definitions.get(&id).copied()
    }

    pub fn definition(&self, id: Id) -> Result<Instruction<'a>> {
        self.find(id).map_or_else(|| invalid(format_args!("%{id} is not defined")), Ok)
    }

    /// The definition of an id, which must have a certain opcode.
    pub fn definition_as(&self, id: Id, op: Op) -> Result<Instruction<'a>> {
        let definition = self.definition(id)?;
        if definition.op() == Some(op) {
            Ok(definition)
        } else {
            invalid(format_args!("%{id} is not an Op{op:?}"))
        }
    }

    /// The operands of a struct type or a composite from one on, with those of the instructions that continue it.
    pub fn constituents(&self, instruction: Instruction<'_>, first: usize) -> Vec<Id> {
        let continues = |next: &Instruction<'_>| next.op().is_some_and(is_continuation);
        let rest = self.module.instructions_after(instruction).flatten().take_while(continues);
        instruction.words_from(first).iter().chain(rest.flat_map(|next| next.operands)).copied().collect()
    }

    /// The name that `OpName` gives, or else the name for linking.
    pub fn name(&self, id: Id) -> Option<String> {
        let given = self.names.get(&id).and_then(|name| name.string(1).ok()).map(|name| name.0);
        given.filter(|name| !name.is_empty()).or_else(|| Some(self.linkage.get(&id)?.name.clone()))
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Option<String> {
        Some(self.find(id).filter(|found| found.op() == Some(Op::String))?.string(1).ok()?.0)
    }

    fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &'a [u32]> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter(move |found| found.operands[1] == kind as u32).map(|found| found.words_from(2))
    }

    pub fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        self.decorations(id, kind).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).next()?.first().copied()
    }

    pub fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr).any(|operands| operands == [attribute as u32])
    }

    /// The `OpExecutionMode`s of an entry point.
    pub fn modes(&self, function: Id) -> &[Instruction<'a>] {
        self.modes.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn has_mode(&self, function: Id, mode: ExecutionMode) -> bool {
        self.modes(function).iter().any(|found| found.word(1) == Ok(mode as u32))
    }

    pub fn set(&self, id: Id) -> Option<ExtendedSet> {
        self.sets.get(&id).copied()
    }

    /// The version of OpenCL C, in the form 102000 for 1.2, if that is the language of the source.
    pub fn opencl_c_version(&self) -> Option<u32> {
        match self.sources.first()?.operands {
            &[language, version, ..] if language == SourceLanguage::OpenCL_C as u32 => Some(version),
            _ => None,
        }
    }

    /// Whether the source had the built-in functions of OpenCL C. SYCL's compiler names OpenCL C++ as its language.
    pub fn has_opencl_c_builtins(&self) -> bool {
        let language = self.sources.first().and_then(|source| SourceLanguage::from_u32(source.word(0).ok()?));
        matches!(language, Some(SourceLanguage::OpenCL_C | SourceLanguage::CPP_for_OpenCL))
    }
}

/// Whether an instruction only adds operands to the one before it.
pub(super) fn is_continuation(op: Op) -> bool {
    matches!(
        op,
        Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL
            | Op::CompositeConstructContinuedINTEL
    )
}

fn extended_set(name: &str) -> ExtendedSet {
    match name {
        "OpenCL.std" => ExtendedSet::OpenCl,
        "OpenCL.DebugInfo.100" | "SPIRV.debug" => ExtendedSet::Debug(DebugDialect::OpenCl),
        "NonSemantic.Shader.DebugInfo.100" => ExtendedSet::Debug(DebugDialect::Shader100),
        "NonSemantic.Shader.DebugInfo.200" => ExtendedSet::Debug(DebugDialect::Shader200),
        _ if name.starts_with("NonSemantic.") || name == "DebugInfo" => ExtendedSet::NonSemantic,
        _ => ExtendedSet::Unknown,
    }
}
