/* Every kind of command, on two queues, under ranges with awkward names. It prints each kernel's own duration.
 * With the argument `stuck` it leaves a command waiting for ever, and with `killed` it dies inside clFinish. */
#include "clscope.h"
#include "common.h"
#include "ltpv.h"
#include <signal.h>

static void use_image(struct app *app)
{
    cl_int status;
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    size_t origin[3] = {0, 0, 0}, region[3] = {16, 8, 1};
    cl_mem image = clCreateImage(app->context, CL_MEM_READ_WRITE, &format, &description, NULL, &status);
    CHECK(status);
    CHECK(clEnqueueWriteImage(app->queue, image, CL_TRUE, origin, region, 0, 0, app->host, 0, NULL, NULL));
    CHECK(clReleaseMemObject(image));
}

static void use_buffers(struct app *app)
{
    cl_int status;
    cl_uint zero = 0;
    size_t origin[3] = {0, 0, 0}, region[3] = {32, 4, 1};
    cl_mem other = allocate(app, 8192);
    CHECK(clEnqueueFillBuffer(app->queue, other, &zero, sizeof zero, 0, 8192, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(app->queue, other, app->buffer, 0, 0, 4096, 0, NULL, NULL));
    CHECK(clEnqueueReadBufferRect(app->queue, other, CL_TRUE, origin, origin, region, 64, 0, 0, 0, app->host, 0, NULL, NULL));
    void *mapped = clEnqueueMapBuffer(app->queue, other, CL_TRUE, CL_MAP_READ, 0, 2048, 0, NULL, NULL, &status);
    CHECK(status);
    CHECK(clEnqueueUnmapMemObject(app->queue, other, mapped, 0, NULL, NULL));
    CHECK(clFinish(app->queue));
    CHECK(clReleaseMemObject(other));
}

/* Three kernels on an out-of-order queue, each waiting for the one before. */
static void chain_kernels(struct app *app)
{
    cl_int status;
    cl_event events[3];
    size_t global = ITEMS, local = 64;
    cl_queue_properties properties[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue queue = clCreateCommandQueueWithProperties(app->context, app->device, properties, &status);
    CHECK(status);
    for (int i = 0; i < 3; i++) {
        set_rounds(app, 10 + i);
        CHECK(clEnqueueNDRangeKernel(queue, app->kernel, 1, NULL, &global, &local, i > 0, i > 0 ? events + i - 1 : NULL,
                                     events + i));
    }
    CHECK(clWaitForEvents(1, events + 2));
    for (int i = 0; i < 3; i++) {
        cl_ulong start, end;
        CHECK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        printf("%lu\n", (unsigned long)(end - start));
        CHECK(clReleaseEvent(events[i]));
    }
    CHECK(clReleaseCommandQueue(queue));
}

static void die(int signal)
{
    (void)signal;
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    struct app *app = start();
    clscope_range_begin("</script>");
    clscope_range_begin("=1+1");
    use_buffers(app);
    clscope_range_end();
    clscope_mark("halfway");
    LTPV(use_image(app), "\x1b[31m\"red\",\n'); DROP TABLE calls; --", 3);
    chain_kernels(app);
    clscope_range_end();

    if (argc > 1) {
        cl_event never = clCreateUserEvent(app->context, NULL);
        CHECK(clEnqueueMarkerWithWaitList(app->queue, 1, &never, NULL));
        if (strcmp(argv[1], "killed") == 0) {
            signal(SIGALRM, die);
            alarm(1);
            clFinish(app->queue);
        }
        return 0;
    }
    stop(app);
    return 0;
}
