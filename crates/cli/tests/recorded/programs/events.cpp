// Prints one event in both layouts, through both kinds of handle.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
#include <clscope_events.h>

int main()
{
    cl::Event event, untimed;
    cl::CommandQueue(cl::QueueProperties::Profiling).enqueueMarkerWithWaitList(nullptr, &event);
    cl::CommandQueue(cl::QueueProperties::None).enqueueMarkerWithWaitList(nullptr, &untimed);
    ocl_event_times(event, "object");
    ocl_event_times(event(), "handle");
    ocl_relative_times(event, "later", event.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>() - 7000);
    return ocl_event_times(untimed, "untimed") == CL_PROFILING_INFO_NOT_AVAILABLE ? 0 : 1;
}
