/* Calls whose lines the tests know. */
#include "host.h"

#include <CL/cl_ext.h>
#include <sys/mman.h>

static void decoded(void)
{
    open_queue(0);
    build_kernel();
    cl_int status;
    const cl_context_properties on_platform[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    clCreateContext(on_platform, 1, &device, NULL, NULL, &status);
    const cl_queue_properties timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    clCreateCommandQueueWithProperties(context, device, timed, NULL);
    const cl_device_partition_property by_counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    cl_device_id parts[4];
    clCreateSubDevices(device, by_counts, 4, parts, NULL);
    const cl_device_partition_property by_domain[] = {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_AFFINITY_DOMAIN_NUMA, 0};
    clCreateSubDevices(NULL, by_domain, 0, NULL, NULL);
    clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | 1ul << 60, 8, NULL, &status);
    const cl_buffer_region half = {128, 64};
    clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 2};
    clCreateImage(context, 0, &format, &shape, NULL, NULL);
    clCreateKernel(program, "no \"such\"\n\033kernel", NULL);
    cl_kernel all[4], copy;
    clCreateKernelsInProgram(program, 4, all, NULL);

    const float real = 1.5f;
    const cl_int negative = -3;
    clSetKernelArg(all[0], 1, sizeof real, &real);
    clSetKernelArg(all[0], 1, sizeof negative, &negative);
    const size_t global = 64, local = 48;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    cl_event event;
    launch(&event);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &event, &event));
    OK(clWaitForEvents(1, &event));
    cl_command_type type;
    clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    char name[64] = "stale";
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 1, name, NULL);
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    cl_int (*ask_loader)(cl_uint, size_t, void *, size_t *) = clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD");
    ask_loader(1 /* CL_ICDL_OCL_VERSION */, sizeof name, name, NULL);
    clGetKernelInfo(kernel, 0x7777, sizeof copy, &copy, NULL);
    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 16, 0, NULL, NULL, NULL);
    clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL);
    char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 256, 0);
    clSetKernelArgSVMPointer(kernel, 0, shared + 64);
    clFinish(queue);
    clSVMFree(context, shared);

    /* The handle is likely to be used again, and the name must not be. */
    clReleaseMemObject(clCreateBuffer(context, 0, 1, NULL, NULL));
    clReleaseMemObject(clCreateBuffer(context, 0, 2, NULL, NULL));
}

static void failed_build(void)
{
    open_queue(0);
    const char *source = "kernel void k(void) { undeclared_thing = 1; }";
    clBuildProgram(clCreateProgramWithSource(context, 1, &source, NULL, NULL), 0, NULL, NULL, NULL, NULL);
}

static void refused_binary(void)
{
    const unsigned char *binary = (const unsigned char *)"This is no binary for any device at all.";
    const size_t size = strlen((const char *)binary);
    cl_int each = 1;
    open_queue(0);
    clCreateProgramWithBinary(context, 1, &device, &size, &binary, &each, NULL);
    clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    clCreateProgramWithBinary(NULL, 1, &device, &size, &binary, &each, NULL);
}

static void long_wait_list(void)
{
    cl_event events[100];
    open_queue(0);
    for (int i = 0; i < 100; i++)
        OK(clEnqueueMarker(queue, &events[i]));
    OK(clWaitForEvents(100, events));
}

static void polling(void)
{
    open_queue(0);
    cl_event event = clCreateUserEvent(context, NULL);
    cl_int status;
    for (int i = 0; i < 500; i++)
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    clSetUserEventStatus(event, CL_COMPLETE);
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    puts("done");
}

static void printing(void)
{
    for (int i = 0; i < 50; i++) {
        printf("before %d\n", i);
        numbered_call(i);
    }
}

__attribute__((noinline)) static void deep_in_the_program(void)
{
    clFlush(NULL);
}

static void stack(void)
{
    deep_in_the_program();
}

/* Every pointer here is bad or short, and every call is one that the driver rejects without following it. */
static void rejected(void)
{
    open_queue(0);
    build_kernel();
    char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(page + 4096, 4096, PROT_NONE) == 0);
    memset(page, 'x', 4096);
    void *last_word = page + 4088, *wild = (void *)16;
    cl_int status[] = {
        clEnqueueNDRangeKernel(queue, kernel, 99, NULL, last_word, last_word, 0, NULL, NULL),
        clEnqueueNDRangeKernel(NULL, kernel, 1, wild, wild, wild, 1u << 30, wild, wild),
        clSetKernelArg(kernel, 1, 1u << 30, last_word),
        clSetKernelArg(kernel, 77, (size_t)-1, wild),
        clWaitForEvents(0, wild),
        clGetDeviceInfo(NULL, CL_DEVICE_NAME, 1u << 30, wild, wild),
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, wild, NULL),
        clGetPlatformIDs(0, NULL, NULL),
        clBuildProgram(NULL, 1u << 31, wild, last_word, NULL, NULL),
        clEnqueueFillBuffer(NULL, buffer, wild, 1ul << 62, 0, 0, 0, NULL, NULL),
        clEnqueueMarker(queue, NULL),
        clSetEventCallback(NULL, CL_COMPLETE, wild, NULL),
        clBuildProgram(program, 0, NULL, NULL, NULL, wild),
        0, 0, 0, 0,
    };
    const size_t count = sizeof status / sizeof *status;
    clCreateKernel(NULL, last_word, &status[count - 4]);
    clCreateProgramWithSource(NULL, 1000, last_word, wild, &status[count - 3]);
    clCreateImage(NULL, 0, wild, last_word, NULL, &status[count - 2]);
    clCreateCommandQueueWithProperties(NULL, device, last_word, &status[count - 1]);
    for (size_t i = 0; i < count; i++)
        printf("%d\n", status[i]);
}

static void source_past_the_limit(void)
{
    const size_t size = 3 << 20;
    char *text = memset(calloc(size + 1, 1), ' ', size);
    const char *sources[] = {text, text, text};
    open_queue(0);
    for (int i = 0; i < 4; i++)
        clReleaseProgram(clCreateProgramWithSource(context, 3, sources, NULL, NULL));
}

/* PoCL 3.1 has these with their signatures of before version 0.9.5, as have the headers beside it. */
static void command_buffer(void)
{
    open_queue(0);
#define LOOK_UP(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name)
    LOOK_UP(clCreateCommandBufferKHR);
    LOOK_UP(clCommandFillBufferKHR);
    LOOK_UP(clFinalizeCommandBufferKHR);
    LOOK_UP(clEnqueueCommandBufferKHR);
    cl_command_buffer_khr commands = clCreateCommandBufferKHR(1, &queue, NULL, NULL);
    cl_int value = 1234;
    cl_sync_point_khr first;
#if defined(CL_KHR_COMMAND_BUFFER_EXTENSION_VERSION) && CL_KHR_COMMAND_BUFFER_EXTENSION_VERSION >= CL_MAKE_VERSION(0, 9, 5)
#define PROPERTIES NULL,
#else
#define PROPERTIES
#endif
    OK(clCommandFillBufferKHR(commands, NULL, PROPERTIES buffer, &value, 4, 0, 256, 0, NULL, &first, NULL));
    OK(clCommandFillBufferKHR(commands, NULL, PROPERTIES buffer, &value, 4, 0, 128, 1, &first, NULL, NULL));
    OK(clFinalizeCommandBufferKHR(commands));
    OK(clEnqueueCommandBufferKHR(0, NULL, commands, 0, NULL, NULL));
    OK(clFinish(queue));
    value = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
    REQUIRE(value == 1234);
}

static void many(void)
{
    for (long i = 0, count = atol(arguments[2]); i < count; i++)
        numbered_call(i);
    fputs("finished\n", stderr);
    exit(3);
}

MAIN(SCENARIO(decoded), SCENARIO(failed_build), SCENARIO(long_wait_list), SCENARIO(polling), SCENARIO(printing),
     SCENARIO(stack), SCENARIO(rejected), SCENARIO(source_past_the_limit), SCENARIO(command_buffer), SCENARIO(many),
     SCENARIO(refused_binary))
