/* Prints the times of one OpenCL event, in the two layouts of `clscope report --events`. C99 or C++, where a
 * cl::Event will do too. It needs no profiler, only a queue made with CL_QUEUE_PROFILING_ENABLE.
 *
 * Both functions wait for the event. They return CL_SUCCESS, or say on standard error why there are no
 * times and return the driver's error.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef CLSCOPE_EVENTS_H
#define CLSCOPE_EVENTS_H

#include <CL/cl.h>
#include <stdio.h>

/* Queued, submit, start and end. */
static inline cl_int ocl_read_times_(cl_event event, const char *name, cl_ulong times[4])
{
    cl_int status = clWaitForEvents(1, &event);
    for (cl_uint stage = 0; stage < 4 && status == CL_SUCCESS; stage++)
        status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + stage, sizeof *times, &times[stage], NULL);
    if (status == CL_PROFILING_INFO_NOT_AVAILABLE)
        fprintf(stderr, "%s : no times; make the queue with CL_QUEUE_PROFILING_ENABLE\n", name);
    else if (status != CL_SUCCESS)
        fprintf(stderr, "%s : no times; OpenCL error %d\n", name, (int)status);
    return status;
}

static inline long long ocl_microseconds_(cl_ulong from, cl_ulong to)
{
    return (long long)(to - from) / 1000;
}

/* How long the command spent in each stage, in microseconds. */
static inline cl_int ocl_event_times(cl_event event, const char *name)
{
    cl_ulong times[4];
    cl_int status = ocl_read_times_(event, name, times);
    if (status == CL_SUCCESS)
        printf("%s : Queue to Submit: %lld us\n%s : Submit to Start : %lld us\n%s : Start to End : %lld us\n\n",
               name, ocl_microseconds_(times[0], times[1]), name, ocl_microseconds_(times[1], times[2]),
               name, ocl_microseconds_(times[2], times[3]));
    return status;
}

/* When the command reached each stage, in microseconds from `reference_ns`, a time on the device's clock. */
static inline cl_int ocl_relative_times(cl_event event, const char *name, cl_ulong reference_ns)
{
    cl_ulong times[4];
    cl_int status = ocl_read_times_(event, name, times);
    if (status == CL_SUCCESS)
        printf("%s %lld %lld %lld %lld\n", name, ocl_microseconds_(reference_ns, times[0]),
               ocl_microseconds_(reference_ns, times[1]), ocl_microseconds_(reference_ns, times[2]),
               ocl_microseconds_(reference_ns, times[3]));
    return status;
}

#ifdef __cplusplus

#include <string>

/* These take a cl::Event of any version of the bindings, whose header is not needed here. */

template <class Event, class = typename Event::cl_type>
cl_int ocl_event_times(const Event &event, const std::string &name)
{
    return ocl_event_times(event(), name.c_str());
}

template <class Event, class = typename Event::cl_type>
cl_int ocl_relative_times(const Event &event, const std::string &name, cl_ulong reference_ns)
{
    return ocl_relative_times(event(), name.c_str(), reference_ns);
}

#endif

#endif
