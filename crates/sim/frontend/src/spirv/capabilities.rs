//! Decides whether a module's version, memory model and capabilities are ones that the device and the simulator have.

use clscope_device::DeviceProfile;
use clscope_spirv::Damage;
use spirv::{AddressingModel, Capability, MemoryModel};

use super::faults::{invalid, within};
use super::index::Index;
use crate::builder::{Blame, Fault, Result, unsupported};

/// The latest version that is read. Those after 1.4 add nothing that a kernel can use.
const LATEST_MINOR_VERSION: u8 = 6;

/// The draft `GlobalVariableDecorationsINTEL`, which SYCL's compiler declares for a `device_global`. The grammar has only
/// the two capabilities that replaced it.
const GLOBAL_VARIABLE_DECORATIONS: u32 = 6146;

pub(super) fn check(index: &Index<'_>, device: &DeviceProfile) -> Result<()> {
    let (major, minor) = index.module.version();
    if major != 1 || minor > LATEST_MINOR_VERSION {
        let reason = format!("the version is {major}.{minor}, and not 1.0 to 1.{LATEST_MINOR_VERSION}");
        let blame = if major == 1 { Blame::Simulator } else { Blame::Program };
        return Err(Fault { blame, ..Damage { word: 1, reason }.into() });
    }
    for &instruction in &index.capabilities {
        within(instruction, || check_capability(instruction.word(0)?, device))?;
    }
    index.memory_model.into_iter().try_for_each(|instruction| {
        within(instruction, || {
            match (
                AddressingModel::from_u32(instruction.word(0)?),
                MemoryModel::from_u32(instruction.word(1)?),
            ) {
                (Some(AddressingModel::Physical64), Some(MemoryModel::OpenCL)) => Ok(()),
                (Some(AddressingModel::Physical32), Some(MemoryModel::OpenCL)) => {
                    unsupported("32-bit addresses. Build the module for `spir64` or `spirv64`")
                }
                _ => invalid("the addressing and memory models are not OpenCL's"),
            }
        })
    })
}

fn check_capability(number: u32, device: &DeviceProfile) -> Result<()> {
    if number == GLOBAL_VARIABLE_DECORATIONS {
        return Ok(());
    }
    let Some(capability) = Capability::from_u32(number) else {
        return unsupported(format_args!("the capability with the number {number}"));
    };
    match need(capability) {
        Need::Nothing => Ok(()),
        Need::OneOf(names) if !device.is_posed() || names.iter().any(|name| device.really_has(name)) => {
            Ok(())
        }
        Need::Images if device.image_support => Ok(()),
        Need::OneOf(names) => invalid(format_args!(
            "the capability {capability:?} needs {}, which {} lacks",
            names[0], device.name
        )),
        Need::Images => invalid(format_args!("{} has no images", device.name)),
        Need::Graphics => {
            invalid(format_args!("the capability {capability:?} is for shaders, and not for OpenCL"))
        }
        Need::Unsimulated => unsupported(format_args!("the capability {capability:?}")),
    }
}

/// What a capability asks of a device.
enum Need {
    Nothing,
    /// One of these extensions or features.
    OneOf(&'static [&'static str]),
    Images,
    Graphics,
    Unsimulated,
}

fn need(capability: Capability) -> Need {
    use Capability as C;
    match capability {
        C::Float16 => Need::OneOf(&["cl_khr_fp16"]),
        C::Float64 => Need::OneOf(&["cl_khr_fp64"]),
        C::Int64Atomics => Need::OneOf(&["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]),
        C::GroupNonUniformVote => Need::OneOf(&["cl_khr_subgroup_non_uniform_vote"]),
        C::GroupNonUniformBallot => Need::OneOf(&["cl_khr_subgroup_ballot"]),
        C::GroupNonUniformArithmetic => Need::OneOf(&["cl_khr_subgroup_non_uniform_arithmetic"]),
        C::GroupNonUniformShuffle => Need::OneOf(&["cl_khr_subgroup_shuffle"]),
        C::GroupNonUniformShuffleRelative => Need::OneOf(&["cl_khr_subgroup_shuffle_relative"]),
        C::GroupNonUniformClustered => Need::OneOf(&["cl_khr_subgroup_clustered_reduce"]),
        C::SubgroupShuffleINTEL | C::SubgroupBufferBlockIOINTEL | C::SubgroupImageBlockIOINTEL => {
            Need::OneOf(&["cl_intel_subgroups"])
        }
        C::ImageBasic
        | C::ImageReadWrite
        | C::LiteralSampler
        | C::Sampled1D
        | C::Image1D
        | C::SampledBuffer
        | C::ImageBuffer => Need::Images,
        C::Matrix | C::Shader | C::Geometry | C::Tessellation => Need::Graphics,

        C::Addresses
        | C::Linkage
        | C::Kernel
        | C::Vector16
        | C::Float16Buffer
        | C::Int8
        | C::Int16
        | C::Int64
        | C::GenericPointer
        | C::Groups
        | C::SubgroupDispatch
        | C::GroupNonUniform
        | C::GroupNonUniformRotateKHR
        | C::GroupUniformArithmeticKHR
        | C::SubgroupBufferPrefetchINTEL
        | C::AtomicFloat16AddEXT
        | C::AtomicFloat32AddEXT
        | C::AtomicFloat64AddEXT
        | C::AtomicFloat16MinMaxEXT
        | C::AtomicFloat32MinMaxEXT
        | C::AtomicFloat64MinMaxEXT
        | C::BitInstructions
        | C::DotProduct
        | C::DotProductInputAll
        | C::DotProductInput4x8Bit
        | C::DotProductInput4x8BitPacked
        | C::FMAKHR
        | C::DenormPreserve
        | C::DenormFlushToZero
        | C::SignedZeroInfNanPreserve
        | C::RoundingModeRTE
        | C::FPFastMathModeINTEL
        | C::FloatControls2
        | C::ArbitraryPrecisionIntegersALTERA
        | C::Int4TypeINTEL
        | C::VariableLengthArrayINTEL
        | C::LongCompositesINTEL
        | C::BFloat16ConversionINTEL
        | C::ArithmeticFenceEXT => Need::Nothing,

        // These only give hints to an optimiser, a debugger or the host.
        C::UniformDecoration
        | C::ExpectAssumeKHR
        | C::OptNoneEXT
        | C::DebugInfoModuleINTEL
        | C::MemoryAccessAliasingINTEL
        | C::UnstructuredLoopControlsINTEL
        | C::KernelAttributesINTEL
        | C::FPGAKernelAttributesINTEL
        | C::FPGALoopControlsALTERA
        | C::FPGARegALTERA
        | C::FPGABufferLocationALTERA
        | C::FPGAMemoryAttributesALTERA
        | C::FPGAMemoryAccessesALTERA
        | C::RuntimeAlignedAttributeALTERA
        | C::GlobalVariableHostAccessINTEL
        | C::GlobalVariableFPGADecorationsALTERA
        | C::CacheControlsINTEL
        | C::RegisterLimitsINTEL => Need::Nothing,

        // Each use of these is an instruction, so only the launches that reach one need be refused.
        C::ShaderClockKHR
        | C::SplitBarrierINTEL
        | C::AsmINTEL
        | C::FunctionPointersINTEL
        | C::IndirectReferencesINTEL
        | C::SubgroupImageMediaBlockIOINTEL
        | C::MaskedGatherScatterINTEL
        | C::TensorFloat32RoundingINTEL
        | C::GroupNonUniformQuad => Need::Nothing,

        _ => Need::Unsimulated,
    }
}
