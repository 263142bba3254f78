/* Waits that can never end, and waits that only look so. */
#include "harness.h"

#define HANG "error[hang]"

static cl_event gate;

static void block_queue(void)
{
    gate = clCreateUserEvent(context, NULL);
    launch(queue, put(zeros(), 0), 1, gate);
}

static void *finish(void *unused)
{
    OK(clFinish(queue));
    return unused;
}

/* Several times as long as a hang takes to be noticed. */
static void *open_gate_later(void *unused)
{
    usleep(500000);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return unused;
}

FINDS(user_event_never_set, HANG, "`clFinish` can never return")
{
    block_queue();
    finish(NULL);
}

FINDS(blocking_read_before_the_set, HANG, "clEnqueueReadBuffer")
{
    block_queue();
    peek(zeros(), 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

FINDS(every_thread_waits, HANG, "")
{
    block_queue();
    start_thread(finish, NULL);
    OK(clWaitForEvents(1, &gate));
}

FINDS(joining_a_thread_that_waits, HANG, "")
{
    block_queue();
    pthread_join(start_thread(finish, NULL), NULL);
}

CLEAN(another_thread_sets_the_event)
{
    block_queue();
    start_thread(open_gate_later, NULL);
    finish(NULL);
}

static void CL_CALLBACK open_gate(cl_event event, cl_int state, void *unused)
{
    (void)event, (void)state;
    open_gate_later(unused);
}

CLEAN(a_slow_callback_sets_the_event)
{
    block_queue();
    OK(clSetEventCallback(launch(new_queue(0), put(zeros(), 0), 1, NULL), CL_COMPLETE, open_gate, NULL));
    finish(NULL);
}

CLEAN(an_event_that_nobody_waits_for)
{
    block_queue();
    OK(clReleaseCommandQueue(queue));
}
