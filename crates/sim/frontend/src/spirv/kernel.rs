//! Kernels' parameters and attributes, from the entry points and their execution modes.

use clscope_ir::{
    AddressSpace, DataKind, DataType, Handle, Kernel, KernelParameter, Module, Numeric, ParameterKind,
    Qualifiers, RequiredSubGroupSize, Scalar,
};
use clscope_spirv::Instruction;
use rustc_hash::FxHashSet;
use spirv::{Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute as Attribute, Op};

use super::body::Body;
use super::faults::{invalid, within};
use super::index::{EntryPoint, Id};
use super::program::{Program, Symbol, Unit};
use super::records;
use super::types::{Kind, Ty};
use crate::builder::{Fault, ModuleBuilder, Result, unsupported};
use crate::lowering::kernels::{Attributes, KERNEL_BODY_PREFIX, element, vector_name};
use crate::lowering::requests::StructArguments;

/// How SYCL's compiler begins the name of a parameter that holds what a lambda has captured.
const CAPTURE_PREFIX: &str = "_arg_";

/// Adds every kernel to the module, and asks for its function.
pub(super) fn add_all(program: &mut Program<'_>, builder: &mut ModuleBuilder) -> Result<()> {
    let mut names = FxHashSet::default();
    for unit in 0..program.units.len() {
        for entry in &program.units[unit].index.entry_points {
            let kernel = within(entry.instruction, || match entry.instruction.word(0)? {
                model if model != ExecutionModel::Kernel as u32 => {
                    invalid("the execution model is not Kernel")
                }
                _ if !names.insert(&entry.name) => {
                    invalid(format_args!("there are two kernels `{}`", entry.name))
                }
                _ => kernel(program, builder, unit, entry),
            })?;
            builder.module.kernels.push(kernel);
        }
    }
    Ok(())
}

fn kernel(
    program: &mut Program<'_>,
    builder: &mut ModuleBuilder,
    unit: usize,
    entry: &EntryPoint<'_>,
) -> Result<Kernel> {
    let index = program.units[unit].index;
    let outer = Body::parse(index, entry.function)?;
    // A wrapper would be a frame without a place in every finding. A function of the user's has another name.
    let is_kernel = |&id: &Id| index.name(id).is_none_or(|name| name == entry.name);
    let stubbed =
        program.exported(&format!("{KERNEL_BODY_PREFIX}{}", entry.name)).filter(|it| it.unit == unit);
    let has_same_type =
        |body: &Body<'_>| !body.blocks.is_empty() && body.header.word(3) == outer.header.word(3);
    let inner = stubbed.map(|symbol| symbol.id).or(outer.forwards_to(index).filter(is_kernel));
    let inner = inner.map(|id| Body::parse(index, id)).transpose()?.filter(has_same_type);
    let body = inner.as_ref().unwrap_or(&outer);

    let own = &mut program.units[unit];
    if !matches!(own.types.get(body.header.word(0)?)?.kind, Kind::Unsized) {
        return invalid("a kernel cannot return a value");
    }
    let described = own.debug.parameters_of(own.debug.function_node(body));
    let holders = own.debug.holders(body, &described);
    let mut parameters = Vec::new();
    for (position, (&declaration, outer)) in (0..).zip(body.parameters.iter().zip(&outer.parameters)) {
        let parameter = within(declaration, || {
            let ids = [declaration.word(1)?, outer.word(1)?];
            let name = ids.iter().find_map(|&id| index.name(id));
            // SYCL's compiler removes unused parameters, after which the positions of the others are wrong.
            let node = holders.get(&ids[0]);
            let description =
                described.iter().find(|(own_node, own_name, own_position)| match (node, &name) {
                    _ if index.opencl_c_version().is_some() => *own_position == position,
                    (Some(node), _) => own_node == node,
                    (None, Some(name)) => own_name == name,
                    (None, None) => *own_position == position && described.len() == body.parameters.len(),
                });
            let name =
                description.map(|it| it.1.clone()).or(name).unwrap_or_else(|| format!("arg{position}"));
            let data_type =
                description.map_or(Ok(None), |it| own.debug.type_of(&mut builder.module, it.0))?;
            let ty = own.types.get(declaration.word(0)?)?;
            parameter(own, &mut builder.module, (&name, ids), &ty, data_type)
        });
        parameters.push(parameter?);
    }
    if body.parameters.len() != outer.parameters.len() {
        return invalid("the parameters differ from the function's type");
    }
    let attributes = attributes(own, index.modes(entry.function))?;
    let has_structs =
        parameters.iter().any(|parameter| matches!(parameter.kind, ParameterKind::Struct { .. }));
    let structs = if has_structs { StructArguments::FromHost } else { StructArguments::FromCaller };
    Ok(Kernel {
        name: entry.name.clone(),
        function: program.functions.request(builder, Symbol { unit, id: body.header.word(1)? }, structs),
        parameters,
        required_group_size: attributes.group_size,
        required_sub_group_size: attributes.sub_group_size,
        attributes: attributes.text(),
        uniform_groups: false,
        local_variables: Vec::new(),
        local_size: 0,
        private_size: 0,
    })
}

/// `ids` are those of the parameter in the kernel's body and in its wrapper, either of which may have the decorations.
fn parameter(
    unit: &mut Unit<'_>,
    module: &mut Module,
    (name, ids): (&str, [Id; 2]),
    ty: &Ty,
    data_type: Option<Handle<DataType>>,
) -> Result<KernelParameter> {
    let index = unit.index;
    let has = |attribute| ids.iter().any(|&id| index.has_attribute(id, attribute));
    let is = |decoration| ids.iter().any(|&id| index.is_decorated(id, decoration));
    let pointee = matches!(ty.kind, Kind::Pointer(..)).then(|| unit.types.pointee(ty)).transpose();
    let kind = match ty.kind {
        Kind::Pointer(..) if index.has_attribute(ids[0], Attribute::ByVal) => {
            let pointee = unit.types.pointee(ty)?;
            ParameterKind::Struct { size: pointee.size, align: unit.types.alignment(ids[0], &pointee)? }
        }
        Kind::Pointer(space @ (AddressSpace::Global | AddressSpace::Constant | AddressSpace::Local), _) => {
            ParameterKind::Pointer(space)
        }
        Kind::Number(number) if number.scalar != Scalar::Bool => ParameterKind::Value { size: ty.size },
        Kind::Struct(_) | Kind::Array(..) => ParameterKind::Struct { size: ty.size, align: ty.align },
        Kind::Image(kind, access) => ParameterKind::Image(kind, access),
        Kind::Sampler => ParameterKind::Sampler,
        Kind::OddInteger(_) | Kind::SampledImage(..) => {
            return unsupported("a kernel's parameter of this type");
        }
        _ => return invalid("a kernel cannot have a parameter of this type"),
    };
    let is_pointer = matches!(kind, ParameterKind::Pointer(_));
    // A pointer to a type that the simulator lacks is harmless until it is followed.
    let pointee = pointee.ok().flatten();
    let (mut type_name, mut numeric) = plain_name(pointee.as_deref().unwrap_or(ty));
    type_name.extend(is_pointer.then_some('*'));
    if let Some(data_type) = data_type {
        (type_name, numeric) = (declared_name(module, data_type), element(&module.data_types, data_type));
    }
    let data_type = data_type.or_else(|| match kind {
        ParameterKind::Pointer(space) => {
            records::pointer_to(&mut module.data_types, space, pointee.as_deref()?)
        }
        _ => None,
    });
    let is_const = has(Attribute::NoWrite) || kind == ParameterKind::Pointer(AddressSpace::Constant);
    let qualifiers = Qualifiers {
        is_const: is_pointer && is_const,
        is_restrict: is_pointer && (has(Attribute::NoAlias) || is(Decoration::Restrict)),
        is_volatile: is_pointer && is(Decoration::Volatile),
    };
    let name = name.strip_prefix(CAPTURE_PREFIX).filter(|rest| !rest.is_empty()).unwrap_or(name).to_owned();
    Ok(KernelParameter { name, type_name, kind, qualifiers, element: numeric, data_type })
}

/// The name and the scalar type of a type, as far as SPIR-V tells.
fn plain_name(ty: &Ty) -> (String, Option<Numeric>) {
    match &ty.kind {
        Kind::Number(number) => {
            let numeric = records::numeric(number.scalar);
            (numeric.map(|numeric| vector_name(numeric, number.width)).unwrap_or_default(), numeric)
        }
        Kind::Array(element, _) => plain_name(element),
        Kind::Struct(_) => ("struct".to_owned(), None),
        Kind::Image(kind, _) => (kind.name().to_owned(), None),
        Kind::Sampler => ("sampler_t".to_owned(), None),
        _ => ("void".to_owned(), None),
    }
}

/// A type's name in the form of `CL_KERNEL_ARG_TYPE_NAME`.
fn declared_name(module: &Module, ty: Handle<DataType>) -> String {
    match module.data_types[ty].kind {
        DataKind::Pointer(_, Some(pointee)) => format!("{}*", module.data_types[pointee].name),
        DataKind::Pointer(_, None) => "void*".to_owned(),
        _ => module.data_types[ty].name.clone(),
    }
}

fn attributes(unit: &mut Unit<'_>, modes: &[Instruction<'_>]) -> Result<Attributes> {
    let mut attributes = Attributes::default();
    for &instruction in modes {
        let mut number = |position| match (instruction.op(), instruction.word(position)?) {
            (Some(Op::ExecutionModeId), id) => Ok::<_, Fault>(unit.types.numbers.get(id)?.bits),
            (_, literal) => Ok(literal.into()),
        };
        within(instruction, || {
            match ExecutionMode::from_u32(instruction.word(1)?) {
                Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => {
                    attributes.group_size = Some([number(2)?, number(3)?, number(4)?]);
                }
                Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => {
                    attributes.group_size_hint = Some([number(2)?, number(3)?, number(4)?]);
                }
                Some(ExecutionMode::SubgroupSize) => {
                    attributes.sub_group_size = Some(RequiredSubGroupSize::Exactly(number(2)?));
                }
                Some(ExecutionMode::VecTypeHint) => {
                    attributes.vector_hint = vector_hint(instruction.word(2)?)
                }
                Some(
                    mode @ (ExecutionMode::Initializer
                    | ExecutionMode::Finalizer
                    | ExecutionMode::SubgroupsPerWorkgroup
                    | ExecutionMode::SubgroupsPerWorkgroupId),
                ) => return unsupported(format_args!("the execution mode {mode:?}")),
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(attributes)
}

/// The operand has the type in its low half, and the number of components in its high one.
fn vector_hint(operand: u32) -> Option<(Numeric, u8)> {
    const TYPES: [Numeric; 7] = [
        Numeric::Char,
        Numeric::Short,
        Numeric::Int,
        Numeric::Long,
        Numeric::Half,
        Numeric::Float,
        Numeric::Double,
    ];
    Some((*TYPES.get(operand as usize & 0xffff)?, ((operand >> 16) as u8).max(1)))
}
