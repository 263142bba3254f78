/* Uses USM and SPIR-V as SYCL's runtime does. The second argument is the module. */
#include "host.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <unistd.h>

/* The symbol of the first lambda that `main` gives to a SYCL queue. */
#define LAMBDA "_ZTSZ4mainEUlN4sycl3_V12idILi1EEEE_"
#define EXTENSION(type, name) ((type)clGetExtensionFunctionAddressForPlatform(platform, name))
#define USM(name, ...) EXTENSION(__typeof__(&name##INTEL), #name "INTEL")(__VA_ARGS__)

struct node {
    struct node *next;
    cl_long value;
};

static void load_module(void)
{
    static char bytes[1 << 16];
    FILE *file = fopen(arguments[2], "rb");
    REQUIRE(file);
    open_queue(0);
    REQUIRE(program = clCreateProgramWithIL(context, bytes, fread(bytes, 1, sizeof bytes, file), NULL));
}

/* Prints the sum of a list, times a specialisation constant, plus the element of `extra` that the third argument picks. */
static void list(void)
{
    load_module();
    OK(clSetProgramSpecializationConstant(program, 3, sizeof(cl_int), &(cl_int){7}));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, LAMBDA, NULL));

    struct {
        struct node *head;
        cl_long *extra, at;
    } captured = {NULL, USM(clDeviceMemAlloc, context, device, NULL, 32, 0, NULL), atoi(arguments[3])};
    for (int value = 1; value <= 3; value++) {
        struct node *node = USM(clSharedMemAlloc, context, device, NULL, sizeof *node, 0, NULL);
        *node = (struct node){captured.head, value};
        captured.head = node;
    }
    cl_long *sum = USM(clDeviceMemAlloc, context, device, NULL, 8, 0, NULL), result;
    void *unrelated = USM(clDeviceMemAlloc, context, device, NULL, 4000, 0, NULL);
    OK(USM(clEnqueueMemFill, queue, unrelated, &(cl_int){1}, 4, 4000, 0, NULL, NULL));
    OK(USM(clEnqueueMemcpy, queue, CL_TRUE, captured.extra, (cl_long[]){100, 200, 300, 400}, 32, 0, NULL, NULL));

    OK(USM(clSetKernelArgMemPointer, kernel, 0, sum));
    OK(clSetKernelArg(kernel, 1, sizeof captured, &captured));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 4, &(cl_bool){CL_TRUE}));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, 4, &(cl_bool){CL_TRUE}));
    launch(NULL);
    OK(USM(clEnqueueMemcpy, queue, CL_TRUE, &result, sum, 8, 0, NULL, NULL));
    printf("%ld\n", (long)result);
}

/* Frees an allocation that a launch may reach, while that launch waits for this thread. */
static void frees_behind_an_event(void)
{
    open_queue(0);
    const char *source = "kernel void k(global ulong *out) { *(global int *)out[0] = 1; }";
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "k", NULL));
    cl_ulong *out = USM(clSharedMemAlloc, context, device, NULL, 16, 0, NULL);
    void *unrelated = USM(clDeviceMemAlloc, context, device, NULL, 4000, 0, NULL);
    out[0] = (cl_ulong)&out[1];
    OK(USM(clSetKernelArgMemPointer, kernel, 0, out));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 4, &(cl_bool){CL_TRUE}));
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 1, &gate, NULL));
    OK(USM(clMemFree, context, unrelated));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    size_t size = 1;
    for (int tries = 0; size != 0 && tries < 1000; tries++, usleep(10000))
        OK(USM(clGetMemAllocInfo, context, unrelated, CL_MEM_ALLOC_SIZE_INTEL, sizeof size, &size, NULL));
    printf("left: %zu\n", size);
}

/* Copies to and from a variable of the module, as for a `device_global`. */
static void variable(void)
{
    typedef cl_int (*Copy)(cl_command_queue, cl_program, const char *, cl_bool, size_t, size_t, void *, cl_uint,
                           const cl_event *, cl_event *);
    load_module();
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "twice", NULL));
    Copy write = EXTENSION(Copy, "clEnqueueWriteGlobalVariableINTEL");
    Copy read = EXTENSION(Copy, "clEnqueueReadGlobalVariableINTEL");
    cl_int value = 21;
    OK(write(queue, program, "scale", CL_TRUE, 4, 0, &value, 0, NULL, NULL));
    launch(NULL);
    OK(read(queue, program, "scale", CL_TRUE, 4, 0, &value, 0, NULL, NULL));
    REQUIRE(read(queue, program, "scale", CL_TRUE, 4, 1, &value, 0, NULL, NULL) != CL_SUCCESS);
    REQUIRE(read(queue, program, "other", CL_TRUE, 4, 0, &value, 0, NULL, NULL) != CL_SUCCESS);
    printf("%d\n", value);
}

static void leave_objects(void)
{
    cl_uint vendor;
    open_queue(0);
    OK(clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL));
    REQUIRE(USM(clHostMemAlloc, context, NULL, 8, 0, NULL));
    printf("%#x\n", vendor);
}

/* Makes its calls from inside the library that the second argument names. */
static void through(void)
{
    void (*call)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(dlopen(arguments[2], RTLD_NOW), "call");
    REQUIRE(call);
    call(leave_objects);
}

MAIN(SCENARIO(list), SCENARIO(frees_behind_an_event), SCENARIO(variable), SCENARIO(through))
