//! The size of a kernel's sub-groups, from its attribute and the device.
//!
//! As with real drivers, a size that the device does not offer fails the build, and a device without the attribute's
//! extension ignores it. The kernel then runs with another size than it was written for, which is worth a warning.

use clscope_device::DeviceProfile;
use clscope_findings::Detail;
use clscope_frontend::{self as frontend, Built};
use clscope_ir::{Kernel, RequiredSubGroupSize};
use clscope_names::display_name;

use crate::process;

fn extension(required: RequiredSubGroupSize) -> &'static str {
    match required {
        RequiredSubGroupSize::Exactly(_) => "cl_intel_required_subgroup_size",
        RequiredSubGroupSize::HalfWave | RequiredSubGroupSize::FullWave => "cl_qcom_reqd_sub_group_size",
    }
}

/// The size that the kernel asks for, if the device knows its attribute.
pub fn required(kernel: &Kernel) -> Option<u64> {
    let device = process::device();
    let required = kernel.required_sub_group_size.filter(|&required| device.has(extension(required)))?;
    let wave = u64::from(device.sub_group_sizes.iter().copied().fold(device.sub_group_size, u32::max));
    Some(match required {
        RequiredSubGroupSize::Exactly(size) => size,
        RequiredSubGroupSize::HalfWave => wave.div_ceil(2),
        RequiredSubGroupSize::FullWave => wave,
    })
}

/// The work-items in a whole sub-group of a kernel that has been built.
pub fn of(kernel: &Kernel) -> u32 {
    required(kernel).map_or(process::device().sub_group_size, |size| size as u32)
}

fn offers(device: &DeviceProfile, size: u64) -> bool {
    device.sub_group_sizes.iter().chain([&device.sub_group_size]).any(|&offered| u64::from(offered) == size)
}

/// Fails a build whose kernels ask for a size that the device does not offer, and logs the attributes that it ignores.
pub fn check_build(mut built: Built) -> Result<Built, frontend::Error> {
    let device = process::device();
    for kernel in built.module.iter().flat_map(|module| &module.kernels) {
        let (Some(attribute), name) = (kernel.required_sub_group_size, display_name(&kernel.name)) else {
            continue;
        };
        if required(kernel).is_some_and(|size| !offers(device, size)) {
            return Err(frontend::Error::Failed(format!(
                "{}error: kernel `{name}` has {attribute}, but the device's sub-group sizes are {:?}\n",
                built.log, device.sub_group_sizes
            )));
        }
        built.log.extend(ignored_attribute(kernel).map(|what| format!("warning: {what}\n")));
    }
    Ok(built)
}

/// The warning for a launch of a kernel whose attribute the device ignores.
pub fn warning(kernel: &Kernel) -> Option<Detail> {
    let preset = match kernel.required_sub_group_size? {
        RequiredSubGroupSize::Exactly(_) => "intel",
        RequiredSubGroupSize::HalfWave | RequiredSubGroupSize::FullWave => "adreno",
    };
    let remedy = format!(
        "make the kernel work with any size, or check it as a device that has the attribute, with `--like {preset}`"
    );
    Some(Detail::Suspicious { what: ignored_attribute(kernel)?, remedy })
}

/// Says that the device ignores the kernel's attribute, unless the kernel gets that size anyway.
fn ignored_attribute(kernel: &Kernel) -> Option<String> {
    let (attribute, size) = (kernel.required_sub_group_size?, process::device().sub_group_size);
    let is_met = required(kernel).is_some() || attribute == RequiredSubGroupSize::Exactly(size.into());
    (!is_met).then(|| {
        format!(
            "the device lacks {}, so it ignores the {attribute} of `{}`, whose sub-groups have {size} work-items",
            extension(attribute),
            display_name(&kernel.name)
        )
    })
}
