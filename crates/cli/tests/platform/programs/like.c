/* What a program sees of the device that `--like` names. Each case's name starts with that of a preset. */
#include "harness.h"

static cl_ulong number(cl_device_info query)
{
    cl_ulong value = 0;
    OK(clGetDeviceInfo(device, query, sizeof value, &value, NULL));
    return value;
}

static cl_int build(const char *source, const char *options)
{
    return clBuildProgram(from_source(source), 0, NULL, options, NULL, NULL);
}

static cl_int enqueue(cl_kernel kernel, cl_uint dimensions, const size_t *global, const size_t *local)
{
    return clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL);
}

/* The value of an expression in a kernel. */
static cl_int evaluate(const char *expression, const char *options)
{
    char source[512];
    snprintf(source, sizeof source, "kernel void k(global int *p) { p[0] = %s; }", expression);
    cl_kernel kernel = kernel_from(source, "k", options);
    cl_mem result = undefined();
    SET(kernel, 0, result);
    run(kernel);
    return peek(result, 0);
}

static cl_mem image(cl_channel_order order, cl_channel_type type, cl_mem buffer, size_t width)
{
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, width, 1, .buffer = buffer};
    return clCreateImage(context, 0, &(cl_image_format){order, type}, &shape, NULL, &status);
}

CLEAN(nvidia_answers_as_the_gpu)
{
    char name[64];
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    EXPECT(!strcmp(name, "NVIDIA CUDA") && number(CL_DEVICE_VENDOR_ID) == 0x10de);
    EXPECT(number(0x4000) == 9 && number(0x4003) == 32 && number(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU);
    /* Another vendor's query, and a device of another type, are fair questions. */
    EXPECT(clGetDeviceInfo(device, 0x4043, sizeof name, name, NULL) == CL_INVALID_VALUE);
    EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_DEVICE_NOT_FOUND);
    EXPECT(evaluate("__NV_CL_C_VERSION + __NVPTX__", "-cl-nv-maxrregcount=32 -cl-nv-arch sm_90") == 301);
}

CLEAN(nvidia_builds_more_than_it_lists)
{
    OK(build("int f(int *q) { return *q; } kernel void k(global int *p) { p[0] = f(p + 1); }", NULL));
    OK(build("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global half *p) { p[1] = p[0] * p[0]; }", NULL));
    OK(build("#if defined __opencl_c_generic_address_space || defined cl_khr_fp16\n#error\n#endif\nkernel void k() {}", NULL));
    EXPECT(evaluate("work_group_reduce_add(3)", "-cl-std=CL2.0") == 3);
}

FINDS(nvidia_refuses_what_the_gpu_does, "warning[api]", "")
{
    const cl_int failure = CL_BUILD_PROGRAM_FAILURE;
    FAILS(build("kernel void k(global int *p) { p[0] = get_sub_group_id(); }", NULL), failure, "get_sub_group_id");
    FAILS(build("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global half4 *p) { p[1] = sqrt(p[0]); }", NULL),
          failure, "sqrt");
    FAILS(build(common_source, "-cl-intel-no-prera-scheduling"), failure, "-cl-intel-no-prera-scheduling");
    FAILS(build(common_source, "-Wall"), failure, "does not accept `-Wall`");
    FAILS(build("constant int a[9000] = {1}, b[9000] = {1}; kernel void k(global int *p) { p[0] = a[p[1]] + b[p[1]]; }", NULL),
          failure, "take 72000 bytes, more than CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE");
    FAILS(build("typedef struct { int a[9000]; } s; kernel void k(global int *p, s v) { p[0] = v.a[7]; }", NULL), failure,
          "take 36008 bytes, more than CL_DEVICE_MAX_PARAMETER_SIZE");

    cl_kernel kernel = put(zeros(), 0);
    FAILS(enqueue(kernel, 3, SIZES(1, 1, 128), SIZES(1, 1, 128)), CL_INVALID_WORK_ITEM_SIZE, "SIZES[2] (64)");
    FAILS(enqueue(kernel, 2, SIZES(64, 32), SIZES(64, 32)), CL_INVALID_WORK_GROUP_SIZE, "2048 work-items");
    FAILS(enqueue(kernel, 1, SIZES(100), SIZES(64)), CL_INVALID_WORK_GROUP_SIZE, "uniform work-groups");
    OK(enqueue(kernel_from("kernel void k() {}", "k", NULL), 3, SIZES(1, 1, 128), NULL));

    kernel = kernel_from("kernel void k(local int *l, constant int *c) {}", "k", NULL);
    cl_mem small = zeros(), large = clCreateBuffer(context, 0, 65540, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, 50000, NULL));
    SET(kernel, 1, small);
    FAILS(enqueue(kernel, 1, SIZES(1), NULL), CL_OUT_OF_RESOURCES, "CL_DEVICE_LOCAL_MEM_SIZE (49152)");
    SET(kernel, 1, large);
    FAILS(enqueue(kernel, 1, SIZES(1), NULL), CL_OUT_OF_RESOURCES, "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE (65536)");

    REFUSED(image(CL_R, CL_SNORM_INT8, NULL, 4), CL_IMAGE_FORMAT_NOT_SUPPORTED, "CL_SNORM_INT8");
    REFUSED(image(CL_R, CL_FLOAT, small, 4), CL_INVALID_OPERATION, "cl_khr_image2d_from_buffer");
    EXPECT(!clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0) && clSVMAlloc(context, 0, 4, 0));
    cl_ulong time;
    EXPECT(clGetHostTimer(device, &time) == CL_INVALID_OPERATION);
}

FINDS(intel_has_no_double, "warning[api]", "cl_khr_fp64")
{
    cl_program program = from_source("kernel void k(global double *p) { p[0] = 1; }");
    EXPECT(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    char log[4096];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    EXPECT(strstr(log, "that Intel(R) Graphics [0x46d1] does not have") && number(CL_DEVICE_DOUBLE_FP_CONFIG) == 0);
    FAILS(build(common_source, "-cl-nv-verbose"), CL_INVALID_BUILD_OPTIONS, "-cl-nv-verbose");
    OK(build(common_source, "-cl-intel-no-prera-scheduling -cl-std=CL2.0"));
}

FINDS(intel_has_what_the_simulator_lacks, "error[unsupported]", "get_image_num_mip_levels")
{
    const char *source = "kernel void k(read_only image2d_t i, global int *p) { p[0] = get_image_num_mip_levels(i); }";
    EXPECT(build(source, "-cl-std=CL3.0") == CL_BUILD_PROGRAM_FAILURE);
}

FINDS(adreno_has_functions_that_clang_lacks, "error[unsupported]", "qcom_bitreverse")
{
    EXPECT(build("kernel void k(global uint *p) { p[0] = qcom_bitreverse(p[1]); }", NULL) == CL_BUILD_PROGRAM_FAILURE);
}

FINDS(adreno_has_no_long_atomics, "warning[api]", "on a 64-bit integer")
{
    EXPECT(build("kernel void k(global long *p) { atom_add(p, 1); }", NULL) == CL_BUILD_PROGRAM_FAILURE);
    cl_mem buffer = clCreateBuffer(context, 0, 1024, NULL, NULL);
    REFUSED(image(CL_R, CL_FLOAT, buffer, 60), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "PITCH_ALIGNMENT (64)");
    EXPECT(image(CL_R, CL_FLOAT, buffer, 64));
}

FINDS(amd_is_of_version_2, "warning[api]", "")
{
    EXPECT(evaluate("__OPENCL_VERSION__ + __OPENCL_C_VERSION__ + __gfx1030__", "-O3") == 321);
    EXPECT(evaluate("work_group_reduce_add(3)", "-cl-std=CL2.0") == 3);
    FAILS(build(common_source, "-cl-std=CL3.0"), CL_INVALID_BUILD_OPTIONS, "CL1.2 and CL2.0");
    cl_uint value;
    EXPECT(clGetDeviceInfo(device, CL_DEVICE_NUMERIC_VERSION, sizeof value, &value, NULL) == CL_INVALID_VALUE);
    EXPECT(!clCreateBufferWithProperties(context, NULL, 0, 4, NULL, &status) && status == CL_INVALID_OPERATION);
    REFUSED(clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status),
            CL_INVALID_QUEUE_PROPERTIES, "OUT_OF_ORDER");

    FAILS(enqueue(kernel_from("kernel void k() {}", "k", NULL), 1, SIZES(512), SIZES(512)), CL_INVALID_WORK_GROUP_SIZE, "(256)");
    const char *large = "__attribute__((reqd_work_group_size(512, 1, 1))) kernel void k() {}";
    OK(enqueue(kernel_from(large, "k", NULL), 1, SIZES(512), SIZES(512)));
}

CLEAN(mali_has_non_uniform_groups_in_opencl_c_1)
{
    cl_kernel kernel = kernel_from("kernel void k() {}", "k", "-cl-arm-non-uniform-work-group-size");
    OK(enqueue(kernel, 1, SIZES(100), SIZES(64)));
    OK(clFinish(queue));
}

FINDS(minimum_has_only_opencl_1_2, "warning[api]", "it is a function of OpenCL 2.0, and the platform has 1.2")
{
    EXPECT(!clCreateCommandQueueWithProperties(context, device, NULL, &status) && status == CL_INVALID_OPERATION);
    cl_ulong value;
    EXPECT(clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof value, &value, NULL) == CL_INVALID_VALUE);
    EXPECT(clGetMemObjectInfo(zeros(), CL_MEM_USES_SVM_POINTER, sizeof value, &value, NULL) == CL_INVALID_VALUE);
    EXPECT(!image(CL_RGBA, CL_FLOAT, NULL, 4) && status == CL_INVALID_OPERATION);

    const cl_int failure = CL_BUILD_PROGRAM_FAILURE;
    FAILS(build(common_source, "-cl-std=CL2.0"), CL_INVALID_BUILD_OPTIONS, "CL1.0, CL1.1 and CL1.2");
    FAILS(build("int f(int *q) { return *q; } kernel void k(global int *p) { f(p); }", NULL), failure, "address space");
    FAILS(build("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k() { half h = 1; }", NULL), failure, "half");
    FAILS(build("kernel void k(image2d_t i) {}", NULL), failure, "CL_DEVICE_IMAGE_SUPPORT");
    OK(build("#if defined __IMAGE_SUPPORT__ || __OPENCL_VERSION__ != 120\n#error\n#endif\nkernel void k() {}", NULL));
}

FINDS(minimum_runs_out_of_memory, "warning[api]", "67108864 are in use by 1 other object")
{
    const cl_int zero = 0;
    cl_mem first = clCreateBuffer(context, 0, 64 << 20, NULL, NULL);
    cl_mem second = clCreateBuffer(context, 0, 65 << 20, NULL, &status);
    OK(status);
    OK(clEnqueueFillBuffer(queue, part(first, 0, 4), &zero, 4, 0, 4, 0, NULL, NULL));
    FAILS(clEnqueueFillBuffer(queue, second, &zero, 4, 0, 4, 0, NULL, NULL), CL_MEM_OBJECT_ALLOCATION_FAILURE, "in all");
    FAILS(enqueue(put(second, 0), 1, SIZES(1), NULL), CL_MEM_OBJECT_ALLOCATION_FAILURE, "CL_DEVICE_GLOBAL_MEM_SIZE");
}

CLEAN(minimum_reuses_the_memory_of_released_objects)
{
    const cl_int zero = 0;
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int round = 0; round < 3; round++) {
        cl_mem buffer = clCreateBuffer(context, 0, 100 << 20, NULL, NULL);
        cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, 100 << 20, NULL, NULL);
        OK(clEnqueueFillBuffer(queue, buffer, &zero, 4, 0, 4, 1, &gate, NULL));
        OK(clEnqueueCopyBuffer(queue, buffer, pinned, 0, 0, 4, 0, NULL, NULL));
        OK(clReleaseMemObject(buffer));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

/* The first run stores a binary, which a later one may load as another device. */
CLEAN(amd_runs_a_stored_binary_as_itself)
{
    static unsigned char binary[1 << 16], *const start = binary;
    size_t size;
    FILE *file = fopen("binary", "a+");
    if (!(size = fread(binary, 1, sizeof binary, file))) {
        cl_program program = from_source("kernel void k(global int *p) { p[0] = __AMDGCN_WAVEFRONT_SIZE; }");
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        EXPECT(size < sizeof binary);
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, (void *)&start, NULL));
        EXPECT(fwrite(binary, 1, size, file) == size);
    }
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, (void *)&start, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem result = undefined();
    SET(kernel, 0, result);
    run(kernel);
    EXPECT((cl_ulong)peek(result, 0) == number(0x4043));
}

CLEAN(nvidia_takes_no_spirv)
{
    char versions[64];
    OK(clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof versions, versions, NULL));
    EXPECT(!strcmp(versions, ""));
}

FINDS(nvidia_refuses_spirv, "warning[api]", "no intermediate language")
{
    const uint32_t header[] = {0x07230203, 0x10000, 0, 1, 0};
    REFUSED(clCreateProgramWithIL(context, header, sizeof header, &status), CL_INVALID_OPERATION, "SPIR-V");
}
