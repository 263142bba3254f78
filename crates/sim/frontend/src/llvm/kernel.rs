//! Kernels' parameters and attributes, from the metadata that clang attaches to them.

use clscope_ir::{
    AddressSpace, ImageAccess, ImageKind, Kernel, KernelParameter, Module, Numeric, ParameterKind,
    Qualifiers, RequiredSubGroupSize,
};

use super::link::Symbol;
use super::program::Program;
use super::syntax::{Argument, Index, Node, Signature, Term, unescape_text};
use super::unit::Unit;
use crate::builder::{Blame, Fault, ModuleBuilder, Result, unsupported};
use crate::lowering::kernels::{Attributes, KERNEL_BODY_PREFIX, element};
use crate::lowering::requests::StructArguments;

/// Adds every kernel to the module, and asks for its function.
pub(super) fn add_all(program: &mut Program<'_>, builder: &mut ModuleBuilder) -> Result<()> {
    for (symbol, entity) in program.linked.definitions().into_iter().filter(|(_, entity)| entity.is_kernel) {
        let kernel = kernel(program, builder, symbol).map_err(|fault| {
            let message = format!("in kernel `{}`: {}", unescape_text(entity.name), fault.message);
            Fault { message, ..fault }
        })?;
        builder.module.kernels.push(kernel);
    }
    Ok(())
}

fn kernel(program: &mut Program<'_>, builder: &mut ModuleBuilder, symbol: Symbol) -> Result<Kernel> {
    let entity = program.linked.entity(symbol);
    let signature = Signature::parse(entity.line)?;
    let unit = &mut program.linked.units[symbol.unit];
    let parameters =
        (0..signature.parameters.len()).map(|n| parameter(unit, &mut builder.module, &signature, n));
    let parameters = parameters.collect::<Result<_>>()?;
    let body = program.linked.resolve(symbol.unit, &format!("{KERNEL_BODY_PREFIX}{}", entity.name));
    let has_structs = signature.parameters.iter().any(|parameter| parameter.by_value.is_some());
    let structs = if has_structs { StructArguments::FromHost } else { StructArguments::FromCaller };
    let function = program.functions.request(builder, body.unwrap_or(symbol), structs);
    let index = &program.linked.units[symbol.unit].index;
    let function_attributes = signature.attributes.map_or("", |group| index.attributes(group));
    let attributes = attributes(index, &signature)?;
    Ok(Kernel {
        name: unescape_text(entity.name),
        function,
        parameters,
        required_group_size: attributes.group_size,
        required_sub_group_size: attributes.sub_group_size,
        attributes: attributes.text(),
        uniform_groups: function_attributes
            .split_once("\"uniform-work-group-size\"")
            .is_some_and(|(_, value)| !value.starts_with("=\"false\"")),
        local_variables: Vec::new(),
        local_size: 0,
        private_size: 0,
    })
}

fn parameter<'a>(
    unit: &mut Unit<'a>,
    module: &mut Module,
    signature: &Signature<'a>,
    position: usize,
) -> Result<KernelParameter> {
    let text = |kind| unit.index.node(signature.attachment(kind)).string_at(position).unwrap_or_default();
    let (name, type_name) = (text("kernel_arg_name"), text("kernel_arg_type"));
    let (base_type, access) = (text("kernel_arg_base_type"), text("kernel_arg_access_qual"));
    let qualifiers = text("kernel_arg_type_qual");
    let function_type = unit.index.node(unit.index.node(signature.attachment("dbg")).reference("type"));
    let type_node =
        unit.index.node(function_type.reference("types")).references().nth(position + 1).flatten();
    let data_type = unit.data_type(module, type_node)?;
    let kind = parameter_kind(&mut unit.index, &signature.parameters[position], &base_type, &access)?;
    let name = match signature.parameters[position].operand.term {
        Term::Local(local) if name.is_empty() => local.to_owned(),
        _ => name,
    };
    Ok(KernelParameter {
        name,
        type_name,
        kind,
        qualifiers: Qualifiers {
            is_const: qualifiers.contains("const") || kind == ParameterKind::Pointer(AddressSpace::Constant),
            is_restrict: qualifiers.contains("restrict"),
            is_volatile: qualifiers.contains("volatile"),
        },
        element: data_type.map_or_else(|| named_element(&base_type), |ty| element(&module.data_types, ty)),
        data_type,
    })
}

fn parameter_kind<'a>(
    index: &mut Index<'a>,
    parameter: &Argument<'a>,
    base_type: &str,
    access: &str,
) -> Result<ParameterKind> {
    if let Some(ty) = &parameter.by_value {
        let layout = index.layouts.layout(ty)?;
        return Ok(ParameterKind::Struct {
            size: layout.size,
            align: parameter.align.unwrap_or(layout.align),
        });
    }
    if let Some(kind) = ImageKind::ALL.into_iter().find(|kind| kind.name() == base_type) {
        let mut others = [ImageAccess::WriteOnly, ImageAccess::ReadWrite].into_iter();
        let access = others.find(|other| other.name() == access).unwrap_or(ImageAccess::ReadOnly);
        return Ok(ParameterKind::Image(kind, access));
    }
    if access != "none" && !access.is_empty() || base_type == "queue_t" {
        return unsupported("pipes, device queues, and multi-sample images");
    }
    Ok(match parameter.operand.ty.value()?.space() {
        Some(_) if base_type == "sampler_t" => ParameterKind::Sampler,
        Some(space) => ParameterKind::Pointer(space),
        None => ParameterKind::Value { size: index.layouts.layout(&parameter.operand.ty)?.size },
    })
}

/// The scalar type in a name such as `float4*` or `_Atomic(int)*`, for bitcode without debug information.
fn named_element(base_type: &str) -> Option<Numeric> {
    let name = base_type.trim_start_matches("_Atomic(").split([' ', '*', ')']).next()?;
    Numeric::ALL
        .into_iter()
        .find(|numeric| numeric.name() == name.trim_end_matches(|c: char| c.is_ascii_digit()))
}

fn number_at(node: &Node<'_>, position: usize) -> Option<u64> {
    if let Term::Bits(bits) = node.operand_at(position)?.term { Some(bits) } else { None }
}

fn sizes(node: &Node<'_>) -> Option<[u64; 3]> {
    Some([number_at(node, 0)?, number_at(node, 1)?, number_at(node, 2)?])
}

/// clang does not know Qualcomm's attribute, so the text before every program turns it into the name of a section.
fn required_sub_group_size(
    index: &Index<'_>,
    signature: &Signature<'_>,
) -> Result<Option<RequiredSubGroupSize>> {
    match signature.section.and_then(|name| name.strip_prefix("qcom_reqd_sub_group_size ")) {
        Some("half") => Ok(Some(RequiredSubGroupSize::HalfWave)),
        Some("full") => Ok(Some(RequiredSubGroupSize::FullWave)),
        Some(other) => Err(Fault::new(
            Blame::Program,
            format!(r#"`qcom_reqd_sub_group_size` takes "half" or "full", not "{other}""#),
        )),
        None => {
            let size = number_at(&index.node(signature.attachment("intel_reqd_sub_group_size")), 0);
            Ok(size.map(RequiredSubGroupSize::Exactly))
        }
    }
}

fn attributes(index: &Index<'_>, signature: &Signature<'_>) -> Result<Attributes> {
    let size = |name| sizes(&index.node(signature.attachment(name)));
    let vector_hint = || {
        let hint = index.node(signature.attachment("vec_type_hint"));
        let (ty, signed) = (hint.operand_at(0)?.ty.value().ok()?, number_at(&hint, 1)? != 0);
        let suits = |numeric: &Numeric| numeric.scalar() == ty.scalar && numeric.is_signed() == signed;
        Some((Numeric::ALL.into_iter().find(suits)?, ty.width))
    };
    Ok(Attributes {
        group_size: size("reqd_work_group_size"),
        group_size_hint: size("work_group_size_hint"),
        vector_hint: vector_hint(),
        sub_group_size: required_sub_group_size(index, signature)?,
    })
}
