/* What the programs of these tests share: a device, a queue, a kernel and a buffer. */
#ifndef COMMON_H
#define COMMON_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ITEMS = 1 << 16, BYTES = ITEMS * sizeof(cl_uint) };

#define CHECK(call)                                                                  \
    do {                                                                             \
        cl_int status_ = (call);                                                     \
        if (status_ != CL_SUCCESS) {                                                 \
            fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, (int)status_);  \
            exit(1);                                                                 \
        }                                                                            \
    } while (0)

struct app {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem buffer;
    cl_uint host[ITEMS];
};

static inline cl_program build(const struct app *app, const char *options)
{
    const char *source = "kernel void stir(global uint *data, uint rounds) {\n"
                         "    uint value = data[get_global_id(0)];\n"
                         "    for (uint i = 0; i < rounds; i++) value ^= value * value + i;\n"
                         "    data[get_global_id(0)] = value;\n"
                         "}\n";
    cl_int status;
    cl_program program = clCreateProgramWithSource(app->context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &app->device, options, NULL, NULL));
    return program;
}

static inline cl_mem allocate(const struct app *app, size_t bytes)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(app->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    CHECK(status);
    return buffer;
}

static inline void set_rounds(const struct app *app, cl_uint rounds)
{
    CHECK(clSetKernelArg(app->kernel, 1, sizeof rounds, &rounds));
}

/* With a local size of 0 the driver chooses. */
static inline void launch(const struct app *app, size_t global, size_t local)
{
    CHECK(clEnqueueNDRangeKernel(app->queue, app->kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL, NULL));
}

static inline void read_back(struct app *app, size_t bytes)
{
    CHECK(clEnqueueReadBuffer(app->queue, app->buffer, CL_TRUE, 0, bytes, app->host, 0, NULL, NULL));
}

static inline struct app *start(void)
{
    static struct app app;
    cl_platform_id platform;
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &app.device, NULL));
    app.context = clCreateContext(NULL, 1, &app.device, NULL, NULL, &status);
    CHECK(status);
    app.queue = clCreateCommandQueueWithProperties(app.context, app.device, NULL, &status);
    CHECK(status);
    app.program = build(&app, "");
    app.kernel = clCreateKernel(app.program, "stir", &status);
    CHECK(status);
    app.buffer = allocate(&app, BYTES);
    CHECK(clSetKernelArg(app.kernel, 0, sizeof app.buffer, &app.buffer));
    set_rounds(&app, 1);
    CHECK(clEnqueueWriteBuffer(app.queue, app.buffer, CL_TRUE, 0, BYTES, app.host, 0, NULL, NULL));
    return &app;
}

static inline void stop(struct app *app)
{
    read_back(app, BYTES);
    CHECK(clReleaseMemObject(app->buffer));
    CHECK(clReleaseKernel(app->kernel));
    CHECK(clReleaseProgram(app->program));
    CHECK(clReleaseCommandQueue(app->queue));
    CHECK(clReleaseContext(app->context));
}

#endif
