/* Events, callbacks, profiling and native kernels. */
#include "harness.h"

CLEAN(a_user_event_holds_commands_back)
{
    cl_mem buffer = zeros();
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event held = launch(queue, put(buffer, 0), 1, gate), behind = launch(queue, put(buffer, 1), 1, NULL);
    cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    launch(loose, put(buffer, 2), 1, gate);
    cl_event overtaker = launch(loose, put(buffer, 3), 1, NULL);
    OK(clWaitForEvents(1, &overtaker));
    EXPECT(status_of(gate) == CL_SUBMITTED && status_of(held) == CL_QUEUED && status_of(behind) == CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    EXPECT(peek(buffer, 0) + peek(buffer, 1) + peek(buffer, 2) + peek(buffer, 3) == 28);
}

static char seen[64];

static void CL_CALLBACK note(cl_event event, cl_int state, void *unused)
{
    (void)unused;
    EXPECT(status_of(event) <= state);
    sprintf(seen + strlen(seen), "%d ", state);
}

FINDS(a_failure_spreads_along_wait_lists_only, "warning[api]", "ended with the status -14")
{
    cl_mem buffer = zeros();
    cl_event gate = clCreateUserEvent(context, NULL), doomed = launch(queue, put(buffer, 0), 1, gate);
    launch(queue, put(buffer, 1), 1, NULL);
    OK(clSetEventCallback(doomed, CL_COMPLETE, note, NULL));
    OK(clSetUserEventStatus(gate, -5));
    EXPECT(clWaitForEvents(1, &doomed) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT(status_of(gate) == -5 && peek(buffer, 0) == 0 && peek(buffer, 1) == 7);
    FAILS(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION, "already set, to -5");
}

CLEAN(callbacks_come_in_order_with_a_usable_event)
{
    static atomic_int done;
    cl_event gate = clCreateUserEvent(context, NULL), event = launch(queue, put(zeros(), 0), 1, gate);
    for (cl_int state = CL_COMPLETE; state <= CL_SUBMITTED; state++)
        OK(clSetEventCallback(event, state, note, NULL));
    OK(clSetEventCallback(event, CL_COMPLETE, raise_flag, &done));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    await_flag(&done);
    EXPECT(!strcmp(seen, "2 1 0 "));
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void CL_CALLBACK take_lock(cl_event event, cl_int state, void *flag)
{
    pthread_mutex_lock(&lock);
    raise_flag(event, state, flag);
    pthread_mutex_unlock(&lock);
}

CLEAN(a_callback_needs_a_lock_held_across_finish)
{
    static atomic_int done;
    pthread_mutex_lock(&lock);
    OK(clSetEventCallback(launch(queue, put(zeros(), 0), 1, NULL), CL_COMPLETE, take_lock, &done));
    OK(clFinish(queue));
    pthread_mutex_unlock(&lock);
    await_flag(&done);
}

static atomic_int chain_done;

static void CL_CALLBACK launch_next(cl_event event, cl_int state, void *kernel)
{
    static int launches;
    (void)event, (void)state;
    if (launches++ < 20)
        OK(clSetEventCallback(launch(queue, kernel, 1, NULL), CL_COMPLETE, launch_next, kernel));
    else
        chain_done = 1;
}

CLEAN(callbacks_enqueue_more_work)
{
    cl_mem counter = zeros();
    launch_next(NULL, CL_COMPLETE, on("count", counter));
    await_flag(&chain_done);
    EXPECT(peek(counter, 0) == 20);
}

CLEAN(profiling_times_are_ordered_and_on_the_host_clock)
{
    cl_ulong times[7];
    cl_kernel kernel = put(zeros(), 0);
    OK(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, NULL));
    OK(clGetHostTimer(device, &times[0]));
    cl_event event = launch(queue, kernel, 1, NULL);
    OK(clFinish(queue));
    OK(clGetHostTimer(device, &times[6]));
    for (int step = 0; step < 5; step++)
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + step, 8, &times[step + 1], NULL));
    for (int step = 0; step < 6; step++)
        EXPECT(times[step] <= times[step + 1]);
}

struct native_arguments {
    cl_int value;
    cl_int *buffer;
};

static void CL_CALLBACK store(void *block)
{
    struct native_arguments *arguments = block;
    arguments->buffer[0] = arguments->value;
}

CLEAN(a_native_kernel_gets_a_copy_of_its_arguments)
{
    cl_mem whole = undefined(), upper = part(whole, 128, 128);
    struct native_arguments arguments = {.value = 42};
    const void *location = &arguments.buffer;
    OK(clEnqueueNativeKernel(queue, store, &arguments, sizeof arguments, 1, &upper, &location, 0, NULL, NULL));
    arguments.value = 0;
    run(get(whole, 32));
    EXPECT(peek(whole, 32) == 42);
}
