//! The limits that a device sets on a kernel as it is written, whatever its arguments are.
//!
//! A real device's compiler refuses such a kernel, and so does a posed one's. clscope's own device refuses only its
//! launch, so that the program's other kernels are still checked.

use clscope_frontend::{self as frontend, Built};
use clscope_ir::{AddressSpace, ImageAccess, Kernel, Module, ParameterKind};
use clscope_names::display_name;
use clscope_opencl as cl;

use crate::error::{Error, Result};
use crate::process;

/// Fails a build whose kernels or variables the device has no room for.
pub fn check_build(built: Built) -> std::result::Result<Built, frontend::Error> {
    let module = built.module.as_deref().filter(|_| process::device().is_posed());
    let excess = module.and_then(|module| {
        let of_kernel = |kernel| missing_images(kernel).or_else(|| parameter_excess(kernel));
        module.kernels.iter().find_map(of_kernel).or_else(|| variable_excess(module))
    });
    match excess {
        Some(what) => Err(frontend::Error::Failed(format!("{}error: {what}\n", built.log))),
        None => Ok(built),
    }
}

/// Fails the launch of a kernel that has more parameters than the device allows.
pub fn check_launch(kernel: &Kernel) -> Result<()> {
    let Some(reason) = parameter_excess(kernel).or_else(|| count_excess(kernel)) else { return Ok(()) };
    let remedy = "if your devices allow it, check as one of them with `--like`";
    let remedy = (!process::device().is_posed()).then(|| remedy.to_owned());
    Err(Error { remedy, ..Error::new(cl::CL_OUT_OF_RESOURCES, reason) })
}

fn missing_images(kernel: &Kernel) -> Option<String> {
    let is_of_images = |kind| matches!(kind, ParameterKind::Image(..) | ParameterKind::Sampler);
    let parameter =
        kernel.parameters.iter().find(|it| is_of_images(it.kind) && !process::device().image_support)?;
    Some(format!(
        "`{}` of kernel `{}` is of type `{}`, but CL_DEVICE_IMAGE_SUPPORT is false",
        parameter.name,
        display_name(&kernel.name),
        parameter.type_name
    ))
}

fn parameter_excess(kernel: &Kernel) -> Option<String> {
    let size = |kind| match kind {
        ParameterKind::Value { size } | ParameterKind::Struct { size, .. } => size,
        _ => size_of::<usize>() as u64,
    };
    let total = kernel.parameters.iter().map(|parameter| size(parameter.kind)).fold(0, u64::saturating_add);
    let limit = process::device().max_parameter_size as u64;
    (total > limit).then(|| {
        format!(
            "the arguments of kernel `{}` take {total} bytes, more than CL_DEVICE_MAX_PARAMETER_SIZE ({limit})",
            display_name(&kernel.name)
        )
    })
}

fn count_excess(kernel: &Kernel) -> Option<String> {
    let device = process::device();
    let mut counts = [
        (0, "constant pointers", "CL_DEVICE_MAX_CONSTANT_ARGS", device.max_constant_args),
        (0, "read-only images", "CL_DEVICE_MAX_READ_IMAGE_ARGS", device.max_read_image_args),
        (0, "write-only images", "CL_DEVICE_MAX_WRITE_IMAGE_ARGS", device.max_write_image_args),
        (0, "samplers", "CL_DEVICE_MAX_SAMPLERS", device.max_samplers),
        // NVIDIA's driver reports none of these, and takes them for writable ones.
        (
            0,
            "read-write images",
            "CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS",
            match device.max_read_write_image_args {
                0 => device.max_write_image_args,
                limit => limit,
            },
        ),
    ];
    for parameter in &kernel.parameters {
        let row = match parameter.kind {
            ParameterKind::Pointer(AddressSpace::Constant) => 0,
            ParameterKind::Image(_, ImageAccess::ReadOnly) => 1,
            ParameterKind::Image(_, ImageAccess::WriteOnly) => 2,
            ParameterKind::Sampler => 3,
            ParameterKind::Image(_, ImageAccess::ReadWrite) => 4,
            _ => continue,
        };
        counts[row].0 += 1;
    }
    let (count, what, query, limit) = counts.into_iter().find(|&(count, .., limit)| count > limit)?;
    Some(format!("kernel `{}` takes {count} {what}, more than {query} ({limit})", display_name(&kernel.name)))
}

fn variable_excess(module: &Module) -> Option<String> {
    let device = process::device();
    // A compiler may turn a literal or the initialiser of a private array into instructions.
    let named =
        |space| module.variables.items().iter().filter(move |it| it.space == space && !it.name.is_empty());
    let (query, limit) = ("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", device.max_constant_buffer_size);
    // A device that reports no room for global variables has no stated limit if its compiler takes them anyway.
    let global_limit =
        Some(device.max_global_variable_size as u64).filter(|&limit| limit > 0).unwrap_or(u64::MAX);
    let limits = [
        (AddressSpace::Constant, query, limit),
        (AddressSpace::Global, "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE", global_limit),
    ];
    for (space, query, limit) in limits {
        if let Some(variable) = named(space).find(|variable| variable.size > limit) {
            return Some(format!(
                "`{}` takes {} bytes, more than {query} ({limit})",
                variable.name, variable.size
            ));
        }
    }
    let total = named(AddressSpace::Constant).map(|variable| variable.size).fold(0, u64::saturating_add);
    (device.constants_share_a_buffer && total > limit)
        .then(|| format!("the program's constant variables take {total} bytes, more than {query} ({limit})"))
}
