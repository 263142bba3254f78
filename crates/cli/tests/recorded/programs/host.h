/* What the test programs share. Each is a set of scenarios, of which its first argument picks one. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(99)))
#define OK(call) REQUIRE((call) == CL_SUCCESS)

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffer;
static const size_t one = 1;

static inline void open_queue(cl_command_queue_properties properties)
{
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    REQUIRE(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    REQUIRE(queue = clCreateCommandQueue(context, device, properties, NULL));
    REQUIRE(buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 256, NULL, NULL));
}

static inline void build_kernel(void)
{
    const char *source = "kernel void fill(global int *out, int value) { out[get_global_id(0)] = value; }";
    const cl_int value = 7;
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-DUNUSED", NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "fill", NULL));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, sizeof value, &value));
}

static inline void launch(cl_event *event)
{
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, event));
}

/* A cheap call that a test can tell from every other by `number`, and that needs no driver. */
static inline void numbered_call(size_t number)
{
    REQUIRE(clSetKernelArg(NULL, 0, number, NULL) == CL_INVALID_KERNEL);
}

struct scenario {
    const char *name;
    void (*run)(void);
};

static char **arguments;

#define SCENARIO(name) {#name, name}
#define MAIN(...)                                                                  \
    int main(int argc, char **argv)                                                \
    {                                                                              \
        const struct scenario all[] = {__VA_ARGS__};                               \
        arguments = argv;                                                          \
        for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; i++)          \
            if (!strcmp(argv[1], all[i].name))                                     \
                return all[i].run(), 0;                                            \
        return 98;                                                                 \
    }
