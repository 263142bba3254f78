//! Which handler implements each function of the API.

use std::sync::Arc;

use clscope_opencl::Function;

use super::extension;
use crate::api::{
    absent, arguments, buffer, build, context, device, event, exec_info, image, image_transfer, kernel,
    launch, mapping, memory, platform, program, queue, sampler, spirv, svm, transfer, usm,
};
use crate::boundary::Visitor;
use crate::error::Result;
use crate::objects::{Context, Event, Kernel, Mem, Object, Program, Queue, Sampler};

fn retain<T: Object>(object: Arc<T>) -> Result<()> {
    object.retain();
    Ok(())
}

fn release<T: Object>(object: Arc<T>) -> Result<()> {
    object.release().map(drop)
}

macro_rules! routes {
    ($($($name:ident)|+ => $handler:expr,)*) => {
        /// Shows `visitor` the handler of `function`. Returns `None` if it belongs to an absent extension.
        #[inline(always)]
        pub fn route<'call, V: Visitor<'call>>(function: Function, visitor: V) -> Option<V::Output> {
            match function {
                $($(Function::$name)|+ => Some(visitor.visit($handler)),)*
                _ => None,
            }
        }
    };
}

routes! {
    clGetPlatformIDs => platform::list,
    clGetPlatformInfo => platform::info,
    clGetExtensionFunctionAddress => extension::address,
    clGetExtensionFunctionAddressForPlatform => extension::address_for_platform,
    clUnloadCompiler => platform::unload_any_compiler,
    clUnloadPlatformCompiler => platform::unload_compiler,

    clGetDeviceIDs => device::list,
    clGetDeviceInfo => device::info,
    clRetainDevice | clReleaseDevice => device::retain_or_release,
    clGetHostTimer => device::host_timer,
    clGetDeviceAndHostTimer => device::both_timers,

    clCreateContext => context::create,
    clCreateContextFromType => context::create_from_type,
    clRetainContext => retain::<Context>,
    clReleaseContext => release::<Context>,
    clGetContextInfo => context::info,
    clSetContextDestructorCallback => context::set_destructor,

    clCreateCommandQueue => queue::create,
    clCreateCommandQueueWithProperties => queue::create_with_properties,
    clRetainCommandQueue => retain::<Queue>,
    clReleaseCommandQueue => queue::release,
    clGetCommandQueueInfo => queue::info,
    clSetCommandQueueProperty => queue::set_property,
    clFlush => queue::flush,
    clFinish => queue::finish,
    clEnqueueMarker => queue::marker_after_all,
    clEnqueueMarkerWithWaitList => queue::marker,
    clEnqueueBarrier => queue::barrier_after_all,
    clEnqueueBarrierWithWaitList => queue::barrier,
    clEnqueueWaitForEvents => queue::wait_for_events,

    clCreateBuffer => buffer::create,
    clCreateBufferWithProperties => buffer::create_with_properties,
    clCreateSubBuffer => buffer::create_sub_buffer,
    clCreateImage => image::create,
    clCreateImageWithProperties => image::create_with_properties,
    clCreateImage2D => image::create_2d,
    clCreateImage3D => image::create_3d,
    clGetSupportedImageFormats => image::supported_formats,
    clGetImageInfo => image::info,
    clRetainMemObject => retain::<Mem>,
    clReleaseMemObject => release::<Mem>,
    clGetMemObjectInfo => memory::info,
    clSetMemObjectDestructorCallback => memory::set_destructor,
    clEnqueueMigrateMemObjects => memory::migrate,

    clEnqueueReadBuffer | clEnqueueWriteBuffer => transfer::read_or_write,
    clEnqueueReadBufferRect | clEnqueueWriteBufferRect => transfer::read_or_write_rect,
    clEnqueueCopyBuffer => transfer::copy,
    clEnqueueCopyBufferRect => transfer::copy_rect,
    clEnqueueFillBuffer => transfer::fill,
    clEnqueueReadImage | clEnqueueWriteImage => image_transfer::read_or_write,
    clEnqueueCopyImage => image_transfer::copy,
    clEnqueueCopyImageToBuffer => image_transfer::copy_to_buffer,
    clEnqueueCopyBufferToImage => image_transfer::copy_from_buffer,
    clEnqueueFillImage => image_transfer::fill,
    clEnqueueMapBuffer => mapping::map_buffer,
    clEnqueueMapImage => mapping::map_image,
    clEnqueueUnmapMemObject => mapping::unmap,

    clSVMAlloc => svm::allocate,
    clSVMFree | clMemFreeINTEL => svm::free,
    clEnqueueSVMFree => svm::enqueue_free,
    clEnqueueSVMMemcpy | clEnqueueMemcpyINTEL => svm::copy,
    clEnqueueSVMMemFill | clEnqueueMemFillINTEL => svm::fill,
    clEnqueueSVMMap => svm::map,
    clEnqueueSVMUnmap => svm::unmap,
    clEnqueueSVMMigrateMem => svm::migrate,

    clHostMemAllocINTEL => usm::allocate_on_host,
    clDeviceMemAllocINTEL => usm::allocate_on_device,
    clSharedMemAllocINTEL => usm::allocate_shared,
    clMemBlockingFreeINTEL => usm::free_when_unused,
    clGetMemAllocInfoINTEL => usm::info,
    clEnqueueMemsetINTEL => usm::set_bytes,
    clEnqueueMigrateMemINTEL => usm::migrate,
    clEnqueueMemAdviseINTEL => usm::advise,

    clCreateSampler => sampler::create,
    clCreateSamplerWithProperties => sampler::create_with_properties,
    clRetainSampler => retain::<Sampler>,
    clReleaseSampler => release::<Sampler>,
    clGetSamplerInfo => sampler::info,

    clCreateProgramWithSource => program::create_with_source,
    clCreateProgramWithBinary => program::create_with_binary,
    clRetainProgram => retain::<Program>,
    clReleaseProgram => release::<Program>,
    clCreateProgramWithIL => spirv::create_program,
    clSetProgramSpecializationConstant => spirv::set_specialization_constant,
    clGetProgramInfo => program::info,
    clGetProgramBuildInfo => program::build_info,
    clBuildProgram => build::build,
    clCompileProgram => build::compile,
    clLinkProgram => build::link,

    clCreateKernel => kernel::create,
    clCreateKernelsInProgram => kernel::create_all,
    clCloneKernel => kernel::clone,
    clRetainKernel => retain::<Kernel>,
    clReleaseKernel => release::<Kernel>,
    clGetKernelInfo => kernel::info,
    clGetKernelWorkGroupInfo => kernel::work_group_info,
    clGetKernelSubGroupInfo | clGetKernelSubGroupInfoKHR => kernel::sub_group_info,
    clGetKernelArgInfo => arguments::info,
    clSetKernelArg => arguments::set,
    clSetKernelArgSVMPointer | clSetKernelArgMemPointerINTEL => arguments::set_svm_pointer,
    clSetKernelExecInfo => exec_info::set,

    clEnqueueNDRangeKernel => launch::nd_range,
    clEnqueueTask => launch::task,
    clEnqueueNativeKernel => launch::native,
    clGetKernelSuggestedLocalWorkSize => launch::suggested_local_size,

    clCreateUserEvent => event::create_user,
    clSetUserEventStatus => event::set_user_status,
    clRetainEvent => retain::<Event>,
    clReleaseEvent => release::<Event>,
    clWaitForEvents => event::wait,
    clGetEventInfo => event::info,
    clGetEventProfilingInfo => event::profiling_info,
    clSetEventCallback => event::set_callback,

    clCreateSubDevices => absent::sub_devices,
    clSetDefaultDeviceCommandQueue => absent::default_device_queue,
    clCreatePipe => absent::pipe,
    clGetPipeInfo => absent::pipe_info,
    clCreateProgramWithBuiltInKernels => absent::built_in_kernels,
    clSetProgramReleaseCallback => absent::program_release_callback,
}

#[cfg(test)]
mod tests {
    use clscope_opencl::{Dispatch, Pass};

    use super::route;
    use crate::boundary::{Handler, Visitor};

    struct CountWords;

    impl Visitor<'static> for CountWords {
        type Output = usize;

        fn visit<Parameters, H: Handler<'static, Parameters>>(self, _: H) -> usize {
            H::WORDS
        }
    }

    #[test]
    fn every_core_function_has_a_handler_that_takes_all_its_arguments() {
        for &function in Dispatch::FUNCTIONS {
            let name = function.name();
            let expected = function.params().iter().filter(|param| param.pass != Pass::ErrorCode).count();
            match route(function, CountWords) {
                Some(words) => assert_eq!(words, expected, "{name}"),
                None => {
                    assert!(name.contains("GL") || name.ends_with("KHR") || name.ends_with("EXT"), "{name}")
                }
            }
        }
    }
}
