/* One small program for each rule of advice, beside innocent ones that look much like it. Run as `advice NAME`. */
#include "clscope.h"
#include "common.h"

enum { STEPS = 200, GROUP = 64 };

static void leaks(struct app *app)
{
    cl_mem extra = allocate(app, 4096);
    CHECK(clRetainMemObject(extra));
    CHECK(clReleaseMemObject(extra));
}

static void leaks_events(struct app *app)
{
    for (int i = 0; i < 3; i++) {
        cl_event event;
        CHECK(clEnqueueMarkerWithWaitList(app->queue, 0, NULL, &event));
    }
}

static void releases_while_paused(struct app *app)
{
    cl_event event;
    cl_mem extra = allocate(app, 4096);
    CHECK(clEnqueueMarkerWithWaitList(app->queue, 0, NULL, &event));
    CHECK(clFinish(app->queue));
    clscope_pause();
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseMemObject(extra));
    clscope_resume();
}

static void releases_parent_first(struct app *app)
{
    cl_int status;
    cl_buffer_region region = {0, 1024};
    cl_mem parent = allocate(app, 4096);
    cl_mem child = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    CHECK(status);
    CHECK(clReleaseMemObject(parent));
    CHECK(clReleaseMemObject(child));
}

static void exits_abruptly(struct app *app)
{
    (void)app;
    _exit(0);
}

static void fails(struct app *app)
{
    clCreateKernel(app->program, "nope", NULL);
}

static void probes(struct app *app)
{
    cl_platform_id platform;
    cl_uint answer;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 0, NULL, &answer);
    clGetDeviceInfo(app->device, 0x4003 /* CL_DEVICE_WARP_SIZE_NV */, sizeof answer, &answer, NULL);
}

static void rebuilds(struct app *app)
{
    for (int i = 0; i < 2; i++)
        CHECK(clReleaseProgram(build(app, "")));
}

static void builds_variants(struct app *app)
{
    CHECK(clReleaseProgram(build(app, "-DVARIANT")));
}

static void allocates_in_loop(struct app *app)
{
    for (int i = 0; i < STEPS; i++)
        CHECK(clReleaseMemObject(allocate(app, BYTES + 4 * i)));
}

static void allocates_in_two_phases(struct app *app)
{
    cl_mem buffers[STEPS];
    for (int phase = 0; phase < 2; phase++) {
        for (int i = 0; i < STEPS; i++)
            buffers[i] = allocate(app, 4096);
        for (int i = 0; i < STEPS; i++)
            CHECK(clReleaseMemObject(buffers[i]));
    }
}

static void finishes_each_launch(struct app *app)
{
    for (int i = 0; i < STEPS; i++) {
        launch(app, ITEMS, GROUP);
        CHECK(clFinish(app->queue));
    }
}

static void waits_for_each_launch(struct app *app)
{
    size_t global = ITEMS;
    for (int i = 0; i < STEPS; i++) {
        cl_event event;
        CHECK(clEnqueueNDRangeKernel(app->queue, app->kernel, 1, NULL, &global, NULL, 0, NULL, &event));
        CHECK(clWaitForEvents(1, &event));
        CHECK(clReleaseEvent(event));
    }
}

static void finishes_each_batch(struct app *app)
{
    for (int i = 1; i <= 2 * STEPS; i++) {
        launch(app, ITEMS, GROUP);
        if (i % 20 == 0)
            CHECK(clFinish(app->queue));
    }
}

static void waits_for_each_result(struct app *app)
{
    for (int i = 0; i < STEPS; i++) {
        launch(app, ITEMS, GROUP);
        CHECK(clEnqueueReadBuffer(app->queue, app->buffer, CL_FALSE, 0, 4, app->host, 0, NULL, NULL));
        CHECK(clFinish(app->queue));
    }
}

static void alternates_queues(struct app *app)
{
    cl_int status;
    cl_command_queue queues[2] = {app->queue, clCreateCommandQueueWithProperties(app->context, app->device, NULL, &status)};
    CHECK(status);
    for (int i = 1; i <= STEPS; i++) {
        app->queue = queues[i % 2];
        launch(app, ITEMS, GROUP);
        CHECK(clFinish(app->queue));
    }
    CHECK(clReleaseCommandQueue(queues[1]));
}

static void writes_each_element(struct app *app)
{
    for (int i = 0; i < STEPS; i++)
        CHECK(clEnqueueWriteBuffer(app->queue, app->buffer, CL_TRUE, 4 * i, 4, app->host + i, 0, NULL, NULL));
}

static void passes_a_scalar_each_step(struct app *app)
{
    for (int i = 0; i < STEPS; i++) {
        CHECK(clEnqueueWriteBuffer(app->queue, app->buffer, CL_TRUE, 0, 4, app->host, 0, NULL, NULL));
        launch(app, ITEMS, GROUP);
        read_back(app, 4);
    }
}

static void sleeps_between_launches(struct app *app)
{
    for (int i = 0; i < 6; i++) {
        launch(app, ITEMS, GROUP);
        read_back(app, BYTES);
        usleep(60000);
    }
}

static void sleeps_before_and_after(struct app *app)
{
    usleep(150000);
    launch(app, ITEMS, GROUP);
    read_back(app, BYTES);
    usleep(150000);
}

static void sleeps_while_paused(struct app *app)
{
    for (int i = 0; i < 2; i++) {
        launch(app, ITEMS, GROUP);
        read_back(app, BYTES);
        clscope_pause();
        usleep(150000);
        clscope_resume();
    }
}

static void launches_few_items(struct app *app)
{
    for (int i = 0; i < STEPS; i++)
        launch(app, GROUP, GROUP);
}

static void ends_each_step_with_one_group(struct app *app)
{
    for (int i = 0; i < 40; i++) {
        set_rounds(app, 50);
        launch(app, ITEMS, GROUP);
        set_rounds(app, 1);
        launch(app, GROUP, GROUP);
    }
}

static void uses_groups_of_one(struct app *app)
{
    launch(app, ITEMS, 1);
}

static void uses_a_prime_size(struct app *app)
{
    launch(app, 65521, 0);
}

static void lets_the_driver_choose(struct app *app)
{
    launch(app, 50000, 0);
}

static void uses_old_markers(struct app *app)
{
    cl_event event;
    CHECK(clEnqueueMarker(app->queue, &event));
    CHECK(clReleaseEvent(event));
}

#define PROGRAM(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(struct app *);
} programs[] = {
    PROGRAM(leaks),
    PROGRAM(leaks_events),
    PROGRAM(releases_while_paused),
    PROGRAM(releases_parent_first),
    PROGRAM(exits_abruptly),
    PROGRAM(fails),
    PROGRAM(probes),
    PROGRAM(rebuilds),
    PROGRAM(builds_variants),
    PROGRAM(allocates_in_loop),
    PROGRAM(allocates_in_two_phases),
    PROGRAM(finishes_each_launch),
    PROGRAM(waits_for_each_launch),
    PROGRAM(finishes_each_batch),
    PROGRAM(waits_for_each_result),
    PROGRAM(alternates_queues),
    PROGRAM(writes_each_element),
    PROGRAM(passes_a_scalar_each_step),
    PROGRAM(sleeps_between_launches),
    PROGRAM(sleeps_before_and_after),
    PROGRAM(sleeps_while_paused),
    PROGRAM(launches_few_items),
    PROGRAM(ends_each_step_with_one_group),
    PROGRAM(uses_groups_of_one),
    PROGRAM(uses_a_prime_size),
    PROGRAM(lets_the_driver_choose),
    PROGRAM(uses_old_markers),
};

int main(int argc, char **argv)
{
    struct app *app = start();
    for (int arg = 1; arg < argc; arg++) {
        size_t i = 0;
        while (strcmp(argv[arg], programs[i].name) != 0)
            if (++i == sizeof programs / sizeof *programs)
                return 2;
        programs[i].run(app);
    }
    stop(app);
    return 0;
}
