//! Setting kernel arguments, and asking about parameters.

use std::fmt;
use std::sync::Arc;

use clscope_builtins::image::{ImageDesc, ImageType};
use clscope_ir::{AddressSpace, ImageAccess, ImageKind, KernelParameter, ParameterKind};
use clscope_opencl::{self as cl, Function};

use super::extension::CL_KERNEL_ARG_BASE_TYPE_NAME_CLSCOPE;
use super::{argument_values, svm_rows};
use crate::boundary::{Bytes, Query};
use crate::call_site::CallSite;
use crate::error::{Result, fail, require};
use crate::memory::svm;
use crate::objects::{Arg, InContext, Kernel, Mem, Object, Sampler, WeakArg, require_same_context};

/// One of a kernel's parameters. It prints as errors name it.
#[derive(Clone, Copy)]
pub struct NamedParameter<'a> {
    kernel: &'a Arc<Kernel>,
    index: usize,
    /// What the source says of it.
    pub parameter: &'a KernelParameter,
}

impl<'a> NamedParameter<'a> {
    /// The parameter at `index`.
    pub fn new(kernel: &'a Arc<Kernel>, index: usize) -> Result<Self> {
        let (name, parameters) = (&kernel.display_name, &kernel.declared().parameters);
        let Some(parameter) = parameters.get(index) else {
            fail!(
                cl::CL_INVALID_ARG_INDEX,
                "arg_index is {index}, but `{name}` has {} arguments",
                parameters.len()
            );
        };
        Ok(Self { kernel, index, parameter })
    }

    fn set(self, value: Arg) {
        let previous = self.kernel.arguments.lock()[self.index].replace(value);
        drop(previous);
    }

    fn check_size(self, given: usize, expected: usize, what: &str) -> Result<()> {
        require!(
            given == expected,
            cl::CL_INVALID_ARG_SIZE,
            "arg_size is {given}, but {self} takes {expected} bytes{what}"
        );
        Ok(())
    }

    /// The object whose handle is at `value`.
    fn object<T: InContext>(self, value: Bytes<'_>) -> Result<Arc<T>> {
        let object = T::find(value.cast().get(0).unwrap_or(0), format_args!("the value for {self}"))?;
        require_same_context(self.kernel, &object)?;
        Ok(object)
    }

    fn buffer(self, size: usize, value: Bytes<'_>) -> Result<Arg> {
        self.check_size(size, size_of::<cl::cl_mem>(), " (a cl_mem)")?;
        if value.cast::<usize>().get(0).unwrap_or(0) == 0 {
            return Ok(Arg::Null);
        }
        let mem = self.object::<Mem>(value)?;
        require!(
            mem.image.is_none(),
            cl::CL_INVALID_MEM_OBJECT,
            "{self} takes a buffer, but {} is an image",
            mem.label()
        );
        Ok(Arg::Mem(WeakArg::new(&mem), mem.image))
    }

    fn image(self, kind: ImageKind, access: ImageAccess, size: usize, value: Bytes<'_>) -> Result<Arg> {
        self.check_size(size, size_of::<cl::cl_mem>(), " (a cl_mem)")?;
        let mem = self.object::<Mem>(value)?;
        let given = mem.image.as_ref().map(image_kind);
        // Only a depth parameter says anything about the channel order.
        let as_color = given.map(|given| match given {
            ImageKind::D2Depth => ImageKind::D2,
            ImageKind::D2ArrayDepth => ImageKind::D2Array,
            other => other,
        });
        require!(
            [given, as_color].contains(&Some(kind)),
            cl::CL_INVALID_MEM_OBJECT,
            "{self} cannot take {}, which is {}",
            mem.label(),
            given.map_or_else(|| "a buffer".to_owned(), |given| format!("an {}", given.name()))
        );
        let forbidden = match access {
            ImageAccess::ReadOnly => cl::CL_MEM_WRITE_ONLY,
            ImageAccess::WriteOnly => cl::CL_MEM_READ_ONLY,
            ImageAccess::ReadWrite => 0,
        };
        require!(
            !mem.flags.has(forbidden),
            cl::CL_INVALID_ARG_VALUE,
            "{self} is {}, but {} was created with {}",
            access.name(),
            mem.label(),
            mem.flags
        );
        Ok(Arg::Mem(WeakArg::new(&mem), mem.image))
    }
}

impl fmt::Display for NamedParameter<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let KernelParameter { name, type_name, .. } = self.parameter;
        write!(formatter, "argument {} (`{type_name} {name}`) of `{}`", self.index, self.kernel.display_name)
    }
}

fn image_kind(image: &ImageDesc) -> ImageKind {
    let is_depth = image.format.order.to_cl() == cl::CL_DEPTH;
    match image.image_type {
        ImageType::Image1d => ImageKind::D1,
        ImageType::Image1dArray => ImageKind::D1Array,
        ImageType::Image1dBuffer => ImageKind::D1Buffer,
        ImageType::Image2d if is_depth => ImageKind::D2Depth,
        ImageType::Image2d => ImageKind::D2,
        ImageType::Image2dArray if is_depth => ImageKind::D2ArrayDepth,
        ImageType::Image2dArray => ImageKind::D2Array,
        ImageType::Image3d => ImageKind::D3,
    }
}

/// `clSetKernelArg`.
pub fn set(kernel: Arc<Kernel>, index: usize, size: usize, value: Bytes<'_>) -> Result<()> {
    let slot = NamedParameter::new(&kernel, index)?;
    let argument = match slot.parameter.kind {
        ParameterKind::Pointer(AddressSpace::Local) => {
            require!(value.is_null(), cl::CL_INVALID_ARG_VALUE, "{slot} is local, so arg_value must be NULL");
            require!(size > 0, cl::CL_INVALID_ARG_SIZE, "{slot} is local, but arg_size is 0");
            Arg::Local(size)
        }
        ParameterKind::Pointer(_) => slot.buffer(size, value)?,
        ParameterKind::Image(kind, access) => slot.image(kind, access, size, value)?,
        ParameterKind::Sampler => {
            slot.check_size(size, size_of::<cl::cl_sampler>(), " (a cl_sampler)")?;
            let sampler = slot.object::<Sampler>(value)?;
            Arg::Sampler(WeakArg::new(&sampler), sampler.modes)
        }
        ParameterKind::Value { size: expected } | ParameterKind::Struct { size: expected, .. } => {
            require!(
                !value.is_null(),
                cl::CL_INVALID_ARG_VALUE,
                "arg_value is NULL, but {slot} takes a value"
            );
            slot.check_size(size, expected as usize, "")?;
            // A finding shows this call if the value spoils an address, which a float or a struct seldom does.
            let is_integer = slot.parameter.element.is_some_and(|element| !element.is_float());
            let bytes = value.to_vec()?;
            if kernel.is_checked {
                argument_values::check(kernel.executable.loaded.module(), slot.parameter, &bytes, &slot);
            }
            Arg::Bytes(bytes, if is_integer { CallSite::nearby() } else { CallSite::default() })
        }
    };
    slot.set(argument);
    Ok(())
}

/// `clSetKernelArgSVMPointer` and `clSetKernelArgMemPointerINTEL`.
pub fn set_svm_pointer(function: Function, kernel: Arc<Kernel>, index: usize, address: usize) -> Result<()> {
    let slot = NamedParameter::new(&kernel, index)?;
    require!(
        matches!(slot.parameter.kind, ParameterKind::Pointer(space) if space != AddressSpace::Local),
        cl::CL_INVALID_ARG_VALUE,
        "{slot} is not a global or constant pointer"
    );
    match svm::find(address) {
        Some(block) => {
            svm_rows::check_context(&block, kernel.context(), function);
            slot.set(Arg::Svm(block, address));
        }
        None if address == 0 => slot.set(Arg::Null),
        // Any pointer may be passed, as a lambda does with all that it captures. Only following it is a fault.
        None if function == Function::clSetKernelArgMemPointerINTEL => slot.set(Arg::Unreachable(address)),
        None => fail!(
            cl::CL_INVALID_ARG_VALUE,
            "the value for {slot} is {address:#x}, which is not in memory from clSVMAlloc"
        ),
    }
    Ok(())
}

/// `clGetKernelArgInfo`, which needs no `-cl-kernel-arg-info`.
pub fn info(kernel: Arc<Kernel>, index: usize, name: u32, query: Query<'_>) -> Result<()> {
    let parameter = NamedParameter::new(&kernel, index)?.parameter;
    match name {
        cl::CL_KERNEL_ARG_NAME => query.text(&parameter.name),
        cl::CL_KERNEL_ARG_TYPE_NAME => query.text(&parameter.type_name),
        CL_KERNEL_ARG_BASE_TYPE_NAME_CLSCOPE => {
            query.text(parameter.element.map_or(parameter.type_name.as_str(), |element| element.name()))
        }
        cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER => query.uint(match parameter.kind {
            ParameterKind::Pointer(AddressSpace::Local) => cl::CL_KERNEL_ARG_ADDRESS_LOCAL,
            ParameterKind::Pointer(AddressSpace::Constant) => cl::CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ParameterKind::Pointer(_) | ParameterKind::Image(..) => cl::CL_KERNEL_ARG_ADDRESS_GLOBAL,
            _ => cl::CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        cl::CL_KERNEL_ARG_ACCESS_QUALIFIER => query.uint(match parameter.kind {
            ParameterKind::Image(_, ImageAccess::ReadOnly) => cl::CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ParameterKind::Image(_, ImageAccess::WriteOnly) => cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ParameterKind::Image(_, ImageAccess::ReadWrite) => cl::CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => cl::CL_KERNEL_ARG_ACCESS_NONE,
        }),
        cl::CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let qualifiers = [
                (parameter.qualifiers.is_const, cl::CL_KERNEL_ARG_TYPE_CONST),
                (parameter.qualifiers.is_restrict, cl::CL_KERNEL_ARG_TYPE_RESTRICT),
                (parameter.qualifiers.is_volatile, cl::CL_KERNEL_ARG_TYPE_VOLATILE),
            ];
            query.ulong(qualifiers.into_iter().filter_map(|(has, bit)| has.then_some(bit)).sum())
        }
        _ => query.unknown(),
    }
}
