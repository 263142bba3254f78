/* Programs for `profile --explain`. The arguments name the ones to run. */
#include "common.h"

enum { SIDE = 1024 };

static const char *SOURCE =
    "kernel void columns(global float *m, global float *sums) {\n"
    "    float sum = 0;\n"
    "    for (int row = 0; row < 1024; row++)\n"
    "        sum += m[row * 1024 + get_global_id(0)];\n"
    "    sums[get_global_id(0)] = sum;\n"
    "}\n"
    "kernel void rows(global float *m, global float *sums) {\n"
    "    float sum = 0;\n"
    "    for (int column = 0; column < 1024; column++)\n"
    "        sum += m[get_global_id(0) * 1024 + column];\n"
    "    sums[get_global_id(0)] = sum;\n"
    "}\n"
    "kernel void follow(global int *next, global int *out) {\n"
    "    out[get_global_id(0)] = next[next[get_global_id(0)] & 1023];\n"
    "}\n";

static cl_program compiled(struct app *app)
{
    cl_program program = clCreateProgramWithSource(app->context, 1, &SOURCE, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &app->device, "", NULL, NULL));
    return program;
}

/* Makes the kernel `name` the app's, with two buffers of `bytes`. Only the start of the first is written. */
static void use(struct app *app, cl_program program, const char *name, size_t bytes)
{
    cl_mem buffers[2] = {allocate(app, bytes), allocate(app, bytes)};
    CHECK(clEnqueueFillBuffer(app->queue, buffers[0], &(float){1}, 4, 0, 4 * SIDE * SIDE, 0, NULL, NULL));
    app->kernel = clCreateKernel(program, name, NULL);
    for (int i = 0; i < 2; i++) CHECK(clSetKernelArg(app->kernel, i, sizeof(cl_mem), &buffers[i]));
    app->buffer = buffers[1];
}

static void sums(struct app *app, const char *name, size_t bytes)
{
    use(app, compiled(app), name, bytes);
    for (int i = 0; i < 6; i++) launch(app, i % 3 ? SIDE : SIDE / 2, 16);
}

/* The first launch waits for an event that the program sets only after the call has returned. */
static void waits_for_user(struct app *app)
{
    size_t global = ITEMS;
    cl_event user = clCreateUserEvent(app->context, NULL), done;
    CHECK(clEnqueueNDRangeKernel(app->queue, app->kernel, 1, NULL, &global, NULL, 1, &user, &done));
    CHECK(clSetUserEventStatus(user, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &done));
    CHECK(clReleaseEvent(user) | clReleaseEvent(done));
}

/* Its first launch does next to nothing, unlike the others. */
static void warms_up(struct app *app)
{
    for (int i = 0; i < 9; i++) {
        set_rounds(app, i ? 4000 : 1);
        launch(app, 1024, 64);
    }
}

static void unsavable(struct app *app)
{
    static const char *source = "global uint calls;\n"
                                "kernel void counts(global uint *a, global uint *b) { b[0] = a[0] + calls++; }\n"
                                "kernel void resets(global uint *a, global uint *b) { calls = a[0] = b[0]; }\n";
    cl_program program = clCreateProgramWithSource(app->context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &app->device, "-cl-std=CL2.0", NULL, NULL));
    use(app, program, "resets", 4 * SIDE * SIDE);
    launch(app, 1, 1);
    use(app, program, "counts", 4 * SIDE * SIDE);
    for (int i = 0; i < 50; i++) launch(app, 1, 1);
}

int main(int argc, char **argv)
{
    struct app *app = start();
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "columns") || !strcmp(argv[i], "rows")) sums(app, argv[i], 4 * SIDE * SIDE);
        if (!strcmp(argv[i], "huge_rows")) sums(app, "rows", 1100u << 20);
        if (!strcmp(argv[i], "huge_follow")) sums(app, "follow", 1100u << 20);
        if (!strcmp(argv[i], "waits_for_user")) waits_for_user(app);
        if (!strcmp(argv[i], "warms_up")) warms_up(app);
        if (!strcmp(argv[i], "unsavable")) unsavable(app);
    }
    read_back(app, 16);
    printf("%u\n", app->host[0]);
    return 7;
}
