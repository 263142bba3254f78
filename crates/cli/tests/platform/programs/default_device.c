/* The type and the limits of the device that no flag has chosen. */
#include "harness.h"

static cl_device_type type_after_asking_for(cl_device_type wanted)
{
    cl_device_id found;
    cl_device_type type;
    OK(clGetDeviceIDs(platform, wanted, 1, &found, NULL));
    OK(clGetDeviceInfo(found, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    return type;
}

FINDS(all_types_in_an_int_find_it, "warning[api]", "device_type is -1")
{
    int all = (int)CL_DEVICE_TYPE_ALL;
    EXPECT(type_after_asking_for(all) == CL_DEVICE_TYPE_GPU && clCreateContextFromType(NULL, all, NULL, NULL, NULL));
}

CLEAN(it_is_of_the_type_that_was_asked_for)
{
    cl_uint count;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 0, NULL, &count));
    EXPECT(count == 1 && type_after_asking_for(CL_DEVICE_TYPE_ALL) == CL_DEVICE_TYPE_GPU);
    EXPECT(type_after_asking_for(CL_DEVICE_TYPE_CPU) == CL_DEVICE_TYPE_CPU);
    EXPECT(type_after_asking_for(CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU);
    EXPECT(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, NULL));
    EXPECT(type_after_asking_for(CL_DEVICE_TYPE_ALL) == CL_DEVICE_TYPE_ACCELERATOR);
    EXPECT(type_after_asking_for(CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) == CL_DEVICE_TYPE_GPU);
}

FINDS(the_kernel_for_gpus_is_checked, "error[out-of-bounds]", "")
{
    run(put(zeros(), type_after_asking_for(CL_DEVICE_TYPE_ALL) == CL_DEVICE_TYPE_GPU ? COUNT : 0));
}

FINDS(a_full_device_leaves_work_unchecked, "warning[api] error[incomplete]", "`--global-mem-size 9663676416`")
{
    const cl_int zero = 0;
    for (int index = 0; index < 3; index++) {
        cl_mem buffer = clCreateBuffer(context, 0, 3ul << 29, NULL, NULL);
        status = clEnqueueFillBuffer(queue, buffer, &zero, 4, 0, 4, 0, NULL, NULL);
        EXPECT(status == (index < 2 ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE));
    }
}

FINDS(filling_the_device_to_measure_it_skips_nothing, "warning[api]", "CL_MEM_OBJECT_ALLOCATION_FAILURE")
{
    const cl_int zero = 0;
    cl_mem buffers[3];
    for (int index = 0; index < 3; index++) {
        buffers[index] = clCreateBuffer(context, 0, 3ul << 29, NULL, NULL);
        clEnqueueFillBuffer(queue, buffers[index], &zero, 4, 0, 4, 0, NULL, NULL);
    }
    for (int index = 0; index < 3; index++)
        OK(clReleaseMemObject(buffers[index]));
    run(put(zeros(), 0));
}

FINDS(large_arguments_leave_a_kernel_unchecked, "warning[api] error[incomplete]", "`--like`")
{
    static cl_int values[2000];
    cl_kernel kernel = kernel_from("typedef struct { int a[2000]; } s; kernel void k(s v) {}", "k", NULL);
    SET(kernel, 0, values);
    FAILS(clEnqueueTask(queue, kernel, 0, NULL, NULL), CL_OUT_OF_RESOURCES, "CL_DEVICE_MAX_PARAMETER_SIZE (4096)");
}
