/* Programs for `verify`. Each scenario prints a result that a disturbed run would get wrong. */
#include "../recorded/programs/host.h"

enum { COUNT = 1024, BYTES = 4 * COUNT };
static const size_t count = COUNT, half = COUNT / 2, group = 16;

#define SET(index, value) OK(clSetKernelArg(kernel, index, sizeof value, &value))

static void build(const char *source, const char *options)
{
    REQUIRE(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    REQUIRE(kernel = clCreateKernel(program, "k", NULL));
}

static cl_mem zeros(size_t bytes)
{
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, calloc(1, bytes), NULL);
}

static cl_command_queue another_queue(void)
{
    return clCreateCommandQueue(context, device, 0, NULL);
}

static void print_sum(cl_mem memory)
{
    cl_int values[COUNT];
    long sum = 0;
    OK(clFinish(queue));
    OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, values, 0, NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        sum += values[i];
    printf("%ld\n", sum);
}

/* Arguments: the source of `k(global T *data, int launch)`, how often to launch it, and any build options. */
static void given(void)
{
    open_queue(0);
    build(arguments[2], arguments[4]);
    cl_mem data = zeros(BYTES);
    SET(0, data);
    for (cl_int number = 1; number <= atoi(arguments[3]); number++) {
        SET(1, number);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, &group, 0, NULL, NULL));
    }
    print_sum(data);
}

static const char *const increment = "kernel void k(global int *data) { data[get_global_id(0)]++; }";

static cl_mem prepare_increment(cl_command_queue_properties properties)
{
    open_queue(properties);
    build(increment, "");
    cl_mem data = zeros(BYTES);
    SET(0, data);
    return data;
}

static void enqueue(cl_command_queue on, size_t offset, size_t size, cl_event after, cl_event *event)
{
    OK(clEnqueueNDRangeKernel(on, kernel, 1, &offset, &size, &group, after != NULL, after ? &after : NULL, event));
}

/* Another queue overwrites each launch's results as soon as its event allows. */
static void overwritten(void)
{
    cl_mem data = prepare_increment(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_command_queue other = another_queue();
    cl_event start = clCreateUserEvent(context, NULL), filled = start, launched;
    for (cl_int round = 1; round <= 4; round++) {
        enqueue(queue, 0, count, filled, &launched);
        OK(clEnqueueFillBuffer(other, data, &(cl_int){10 * round}, 4, 0, BYTES, 1, &launched, &filled));
    }
    OK(clSetUserEventStatus(start, CL_COMPLETE));
    OK(clFinish(other));
    print_sum(data);
}

/* Two queues work on the halves of one buffer. With an argument, the first waits until the second has finished. */
static void halves(void)
{
    cl_mem data = prepare_increment(0);
    cl_event start = arguments[2] ? clCreateUserEvent(context, NULL) : NULL;
    enqueue(queue, 0, half, start, NULL);
    cl_command_queue other = another_queue();
    for (int round = 0; round < 4; round++) {
        enqueue(other, half, half, NULL, NULL);
        enqueue(queue, 0, half, NULL, NULL);
    }
    OK(clFinish(other));
    if (start)
        OK(clSetUserEventStatus(start, CL_COMPLETE));
    print_sum(data);
}

static void *fill_and_read(void *data)
{
    for (cl_int round = 0, value; round < 300; round++) {
        OK(clEnqueueFillBuffer(queue, data, &round, 4, 0, BYTES, 0, NULL, NULL));
        OK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
    }
    return NULL;
}

/* Another thread keeps overwriting the data through the same queue. */
static void threads(void)
{
    cl_mem data = prepare_increment(0);
    pthread_t thread;
    pthread_create(&thread, NULL, fill_and_read, data);
    for (int round = 0; round < 8; round++)
        enqueue(queue, 0, count, NULL, NULL);
    pthread_join(thread, NULL);
    OK(clFinish(queue));
    puts("done");
}

static void require_launch(cl_event event)
{
    cl_command_type type;
    cl_int status;
    cl_ulong start, end;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    REQUIRE(type == CL_COMMAND_NDRANGE_KERNEL && status == CL_COMPLETE && start < end);
}

static void CL_CALLBACK on_end(cl_event event, cl_int status, void *is_done)
{
    REQUIRE(status == CL_COMPLETE);
    require_launch(event);
    __atomic_store_n((int *)is_done, 1, __ATOMIC_SEQ_CST);
}

/* Asks about launches' events: after a wait, and in a callback that outlives the program's reference. */
static void events(void)
{
    cl_mem data = prepare_increment(CL_QUEUE_PROFILING_ENABLE);
    cl_event event, start = clCreateUserEvent(context, NULL);
    int is_done = 0;
    enqueue(queue, 0, count, start, &event);
    OK(clSetEventCallback(event, CL_COMPLETE, on_end, &is_done));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(start, CL_COMPLETE));
    enqueue(queue, 0, count, NULL, &event);
    OK(clRetainEvent(event));
    OK(clReleaseEvent(event));
    OK(clWaitForEvents(1, &event));
    require_launch(event);
    while (!__atomic_load_n(&is_done, __ATOMIC_SEQ_CST))
        usleep(1000);
    print_sum(data);
}

/* An image and shared memory, which the host changes and frees the moment that the launch has ended. */
static void image_and_svm(void)
{
    open_queue(0);
    build("kernel void k(write_only image2d_t image, global int *shared) {\n"
          "  int i = get_global_id(0);\n"
          "  write_imagei(image, (int2)(i % 32, i / 32), (int4)(i, shared[i]++, 2, 3));\n"
          "}\n",
          "");
    cl_mem image = clCreateImage2D(context, 0, &(cl_image_format){CL_RGBA, CL_SIGNED_INT32}, 32, 32, 0, NULL, NULL);
    cl_int *shared = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
    memset(shared, 0, BYTES);
    SET(0, image);
    OK(clSetKernelArgSVMPointer(kernel, 1, shared));
    cl_event event;
    enqueue(queue, 0, count, NULL, &event);
    OK(clWaitForEvents(1, &event));
    printf("%d\n", shared[7]);
    memset(shared, 9, BYTES);
    clSVMFree(context, shared);
}

/* Ends without waiting for its launch. With an argument, the launch waits for an event that is never set. */
static void walks_away(void)
{
    prepare_increment(0);
    enqueue(queue, 0, count, NULL, NULL);
    OK(clFinish(queue));
    enqueue(queue, 0, count, arguments[2] ? clCreateUserEvent(context, NULL) : NULL, NULL);
}

/* A launch is called off through the user event that it waits for, and the program goes on. */
static void cancels(void)
{
    cl_mem data = prepare_increment(0);
    cl_event start = clCreateUserEvent(context, NULL), event;
    enqueue(another_queue(), 0, count, start, &event);
    OK(clSetUserEventStatus(start, -1000));
    REQUIRE(clWaitForEvents(1, &event) != CL_SUCCESS);
    enqueue(queue, 0, count, NULL, NULL);
    print_sum(data);
}

/* A launch waits a while for the host, which is no hang. */
static void slow_host(void)
{
    cl_mem data = prepare_increment(0);
    cl_event start = clCreateUserEvent(context, NULL);
    enqueue(queue, 0, count, NULL, NULL);
    enqueue(queue, 0, count, start, NULL);
    sleep(3);
    OK(clSetUserEventStatus(start, CL_COMPLETE));
    print_sum(data);
}

static void crashes_by_itself(void)
{
    cl_mem data = prepare_increment(0);
    for (int round = 0; round < 3; round++)
        enqueue(queue, 0, count, NULL, NULL);
    print_sum(data);
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

/* Two programs have a kernel of one name, and the second's only launch is the third of that name. */
static void namesakes(void)
{
    cl_mem data = prepare_increment(0);
    enqueue(queue, 0, count, NULL, NULL);
    enqueue(queue, 0, count, NULL, NULL);
    build("kernel void k(global int *data) { data[get_global_id(0)] *= 3; }", "");
    SET(0, data);
    enqueue(queue, 0, count, NULL, NULL);
    print_sum(data);
}

MAIN(SCENARIO(given), SCENARIO(overwritten), SCENARIO(halves), SCENARIO(threads), SCENARIO(events),
     SCENARIO(image_and_svm), SCENARIO(walks_away), SCENARIO(cancels), SCENARIO(slow_host),
     SCENARIO(crashes_by_itself), SCENARIO(namesakes))
