/* Launches for `capture`. Each scenario prints its results, one number a line. */
#include "host.h"

static void build(const char *source, const char *options, const char *name)
{
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, name, NULL));
}

static cl_mem counting(cl_mem_flags flags, int count)
{
    cl_int values[256];
    for (int i = 0; i < count; i++)
        values[i] = i;
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, 4 * count, values, NULL);
}

static void print(cl_mem memory, int count)
{
    cl_int values[256];
    OK(clFinish(queue));
    OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, 4 * count, values, 0, NULL, NULL));
    for (int i = 0; i < count; i++)
        printf("%d\n", values[i]);
}

#define SET(index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))

static void every_argument(void)
{
    open_queue(0);
    build("#include \"lib/scale.h\"\n"
          "typedef struct { char tag; float factor; } Pair;\n"
          "kernel void assorted(global int *out, global int *again, global int *whole, global int *part, constant int *hidden,\n"
          "                global int *absent, local long *scratch, long zero, Pair pair, short small,\n"
          "                read_only image2d_t image, sampler_t sampler, global int *shared) {\n"
          "  size_t i = get_global_id(0) - get_global_offset(0);\n"
          "  if (get_local_id(0) == 0) scratch[0] = get_global_id(0);\n"
          "  barrier(CLK_LOCAL_MEM_FENCE);\n"
          "  out[i] += again[i] + whole[i] + part[i] + hidden[i] + (absent == 0) + scratch[0] + zero + pair.tag * pair.factor\n"
          "          + small + read_imagei(image, sampler, (int2)(i, 1)).y + shared[i] + SCALE * get_work_dim() + EXTRA;\n"
          "}\n",
          "-I include -DEXTRA=1000", "assorted");
    cl_mem out = counting(0, 4), whole = counting(0, 256), hidden = counting(CL_MEM_HOST_NO_ACCESS | CL_MEM_READ_ONLY, 4), absent = NULL;
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){512, 16}, NULL);
    cl_int pixels[24];
    for (int i = 0; i < 24; i++)
        pixels[i] = 100 * i;
    cl_mem image = clCreateImage2D(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_SIGNED_INT32}, 3, 2, 0, pixels, NULL);
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    cl_int *shared = clSVMAlloc(context, 0, sizeof pixels, 0);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, pixels, sizeof pixels, 0, NULL, NULL));
    const struct { cl_char tag; cl_float factor; } pair = {3, 2.5f};
    const cl_long zero = 0;
    const cl_short small = -9;
    SET(0, out), SET(1, out), SET(2, whole), SET(3, part), SET(4, hidden), SET(5, absent);
    OK(clSetKernelArg(kernel, 6, 8, NULL));
    SET(7, zero), SET(8, pair), SET(9, small), SET(10, image), SET(11, sampler);
    OK(clSetKernelArgSVMPointer(kernel, 12, shared + 8));
    const size_t offset = 10, global = 4, local = 2, too_large = 3;
    REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &global, &too_large, 0, NULL, NULL) != CL_SUCCESS);
    for (int i = 0; i < 3; i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &global, &local, 0, NULL, NULL));
    print(out, 4);
}

static const char *const increment = "kernel void increment(global int *data) { data[get_global_id(0)]++; }";

/* The data are written after the launch is enqueued, and before it may start. */
static void behind_a_user_event(void)
{
    open_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    build(increment, "", "increment");
    cl_mem data = counting(0, 1);
    cl_event gate = clCreateUserEvent(context, NULL);
    SET(0, data);
    OK(clEnqueueTask(queue, kernel, 1, &gate, NULL));
    OK(clEnqueueWriteBuffer(clCreateCommandQueue(context, device, 0, NULL), data, CL_TRUE, 0, 4, &(cl_int){41}, 0, NULL, NULL));
    if (!arguments[2]) {
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        print(data, 1);
    }
}

static void crashes(void)
{
    open_queue(0);
    build("kernel void wild(global int *data, long far) { data[far] = 1; }", "", "wild");
    const cl_long far = 1l << 52; /* Arm ignores the top byte of an address. */
    SET(0, buffer), SET(1, far);
    launch(NULL);
    clFinish(queue);
}

/* Launches from a binary, which it gets from the file that the next argument names, or else builds and saves. */
static void from_binary(void)
{
    static unsigned char bytes[1 << 20];
    unsigned char *binary = bytes;
    size_t size;
    open_queue(0);
    FILE *file = fopen(arguments[2], "r");
    if (file) {
        size = fread(bytes, 1, sizeof bytes, file);
    } else {
        build(increment, "", "increment");
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
        fwrite(bytes, 1, size, file = fopen(arguments[2], "w"));
    }
    fclose(file);
    program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "increment", NULL);
    cl_mem data = counting(0, 1);
    SET(0, data);
    launch(NULL);
    print(data, 1);
}

static void CL_CALLBACK make_kernel(cl_program built, void *name)
{
    kernel = clCreateKernel(built, name, NULL);
}

static void made_in_a_callback(void)
{
    open_queue(0);
    program = clCreateProgramWithSource(context, 1, (const char **)&increment, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, make_kernel, "increment"));
    cl_mem data = counting(0, 1);
    SET(0, data);
    launch(NULL);
    print(data, 1);
}

static void linked(void)
{
    const char *sources[] = {"#include \"step.h\"\nint other(void);\nkernel void k(global int *a) { *a += step_size() + other(); }",
                             "#include \"step.h\"\nint other(void) { return step_size(); }",
                             "static int step_size(void) { return STEP; }"};
    const char *options[] = {"-DSTEP=2", "-DSTEP=3"}, *name = "step.h";
    open_queue(0);
    cl_program parts[2], header = clCreateProgramWithSource(context, 1, &sources[2], NULL, NULL);
    for (int i = 0; i < 2; i++) {
        parts[i] = clCreateProgramWithSource(context, 1, &sources[i], NULL, NULL);
        OK(clCompileProgram(parts[i], 0, NULL, options[i], 1, &header, &name, NULL, NULL));
    }
    kernel = clCreateKernel(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL), "k", NULL);
    cl_mem data = counting(0, 1);
    SET(0, data);
    launch(NULL);
    print(data, 1);
}

/* Arguments: the source of `k(global int *)`, its options, the size of its one work-group, how often to launch it,
   and a command to run after the build. */
static void given(void)
{
    open_queue(0);
    build(arguments[2], arguments[3], "k");
    REQUIRE(system(arguments[6]) == 0);
    cl_mem data = counting(0, 1);
    const size_t size = atoi(arguments[4]);
    SET(0, data);
    for (int i = 0; i < atoi(arguments[5]); i++)
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, size ? &size : NULL, 0, NULL, NULL));
    print(data, 1);
}

static void unusual_arguments(void)
{
    open_queue(0);
    build("kernel void k(global int *out, read_only image1d_buffer_t image, ulong number, local char *room) {\n"
          "  room[99999] = 0;\n"
          "  *out = read_imagei(image, 2).y + (number != 0) + room[99999];\n"
          "}\n",
          "", "k");
    cl_mem out = counting(0, 1);
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 4, .buffer = counting(0, 16)};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_SIGNED_INT32}, &shape, NULL, NULL);
    SET(0, out), SET(1, image), SET(2, buffer);
    OK(clSetKernelArg(kernel, 3, 100000, NULL));
    launch(NULL);
    print(out, 1);
}

static long address_space_mib(void)
{
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE) >> 20;
}

/* Prints how many MiB it has grown by while 40 launches on 2 MiB wait, and then their result. */
static void many_waiting(void)
{
    open_queue(0);
    build(increment, "", "increment");
    cl_mem data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 2 << 20, calloc(2, 1 << 20), NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    SET(0, data);
    OK(clEnqueueTask(queue, kernel, 1, &gate, NULL));
    const long before = address_space_mib();
    for (int i = 1; i < 40; i++)
        launch(NULL);
    printf("%ld\n", address_space_mib() - before);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    print(data, 1);
}

MAIN(SCENARIO(every_argument), SCENARIO(behind_a_user_event), SCENARIO(crashes), SCENARIO(from_binary),
     SCENARIO(made_in_a_callback), SCENARIO(linked), SCENARIO(given), SCENARIO(unusual_arguments), SCENARIO(many_waiting))
