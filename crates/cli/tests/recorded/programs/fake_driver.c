/* An ICD with the habits that real drivers have and PoCL lacks. Its two platforms have one device each, and
 * extension functions of their own. It calls itself through the loader and runs callbacks inside calls. Its
 * clock runs 300 ppm fast and jumps by seconds. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const cl_icd_dispatch table;

struct _cl_platform_id { const cl_icd_dispatch *dispatch; const char *name; };
struct _cl_device_id { const cl_icd_dispatch *dispatch; const char *name; cl_device_type type; };
struct _cl_context { const cl_icd_dispatch *dispatch; };
struct _cl_command_queue { const cl_icd_dispatch *dispatch; };
struct _cl_event { const cl_icd_dispatch *dispatch; cl_ulong times[4]; };

static struct _cl_platform_id platforms[] = {{&table, "First"}, {&table, "Second"}};
static struct _cl_device_id devices[] = {{&table, "Abacus", CL_DEVICE_TYPE_CPU}, {&table, "Slide Rule", CL_DEVICE_TYPE_GPU}};
static struct _cl_context context = {&table};
static struct _cl_command_queue queue = {&table};
static cl_ulong commands;

static cl_int answer(const void *bytes, size_t length, size_t size, void *value, size_t *size_ret)
{
    if (value && size < length)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, bytes, length);
    if (size_ret)
        *size_ret = length;
    return CL_SUCCESS;
}

#define TEXT(text) answer(text, strlen(text) + 1, size, value, size_ret)
#define VALUE(type, ...) answer(&(type){__VA_ARGS__}, sizeof(type), size, value, size_ret)

static cl_int list_platforms(cl_uint room, cl_platform_id *list, cl_uint *count)
{
    for (cl_uint i = 0; list && i < room && i < 2; i++)
        list[i] = &platforms[i];
    if (count)
        *count = 2;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_uint name, size_t size, void *value, size_t *size_ret)
{
    return TEXT(name == CL_PLATFORM_NAME ? platform->name : name == CL_PLATFORM_VERSION ? "OpenCL 1.2 fake" : "cl_khr_icd");
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *list, cl_uint *count)
{
    cl_device_id device = &devices[platform - platforms];
    if (!(type & (device->type | CL_DEVICE_TYPE_DEFAULT)))
        return CL_DEVICE_NOT_FOUND;
    if (list && room)
        *list = device;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_uint name, size_t size, void *value, size_t *size_ret)
{
    return name == CL_DEVICE_NAME       ? TEXT(device->name)
           : name == CL_DEVICE_TYPE     ? VALUE(cl_device_type, device->type)
           : name == CL_DEVICE_PLATFORM ? VALUE(cl_platform_id, &platforms[device - devices])
                                        : CL_INVALID_VALUE;
}

static cl_int succeed() { return CL_SUCCESS; }
static cl_command_queue make_queue() { return &queue; }

/* As with cl_arm_printf, a callback among the properties gets the `user_data` that is meant for the other one. */
static cl_context make_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *list,
                               void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status)
{
    (void)count, (void)list, (void)status;
    if (properties && properties[0] == CL_PRINTF_CALLBACK_ARM)
        ((void (*)(const char *, size_t, size_t, void *))properties[1])("printed", 7, 1, data);
    if (notify)
        notify("notified", NULL, 0, data);
    return &context;
}

static cl_ulong device_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    cl_ulong ns = now.tv_sec * 1000000000ul + now.tv_nsec;
    const cl_long jumps[] = {0, 5000000000, -2000000000};
    return 77000000000000 + ns + ns / 10000 * 3 + jumps[commands / 100 % 3];
}

/* The command takes 100 microseconds of the device's clock, and the call as long. */
static cl_int enqueue_marker(cl_command_queue queue, cl_uint count, const cl_event *list, cl_event *event)
{
    (void)queue, (void)count, (void)list;
    cl_ulong now = device_clock();
    if (event) {
        *event = malloc(sizeof **event);
        **event = (struct _cl_event){&table, {now, now + 1000, now + 2000, now + 102000}};
    }
    while (device_clock() < now + 102000) {}
    commands++;
    return CL_SUCCESS;
}

static cl_int event_info(cl_event event, cl_uint name, size_t size, void *value, size_t *size_ret)
{
    (void)event;
    return name == CL_EVENT_COMMAND_QUEUE ? VALUE(cl_command_queue, &queue) : VALUE(cl_int, CL_COMPLETE);
}

static cl_int event_times(cl_event event, cl_uint name, size_t size, void *value, size_t *size_ret)
{
    return VALUE(cl_ulong, event->times[name - CL_PROFILING_COMMAND_QUEUED]);
}

static cl_int finish(cl_command_queue queue)
{
    return clFlush(queue);
}

static cl_int set_callback(cl_event event, cl_int status, void (*callback)(cl_event, cl_int, void *), void *data)
{
    clRetainEvent(event);
    callback(event, status, data);
    return clReleaseEvent(event);
}

static cl_int terminate_first() { return CL_SUCCESS; }
static cl_int terminate_second() { return CL_INVALID_OPERATION; }
static int add(int a, int b) { return a + b; }

static void *extension_of(cl_platform_id platform, const char *name)
{
    if (!strcmp(name, "clTerminateContextKHR"))
        return platform == platforms ? terminate_first : terminate_second;
    return !strcmp(name, "clAddFAKE") ? add : NULL;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return !strcmp(name, "clIcdGetPlatformIDsKHR") ? (void *)list_platforms : !strcmp(name, "clGetPlatformInfo") ? (void *)platform_info : NULL;
}

static const cl_icd_dispatch table = {
    .clGetPlatformInfo = platform_info,
    .clGetDeviceIDs = list_devices,
    .clGetDeviceInfo = device_info,
    .clCreateContext = make_context,
    .clCreateCommandQueue = make_queue,
    .clEnqueueMarkerWithWaitList = enqueue_marker,
    .clGetEventInfo = event_info,
    .clGetEventProfilingInfo = event_times,
    .clRetainEvent = succeed,
    .clReleaseEvent = succeed,
    .clWaitForEvents = succeed,
    .clFlush = succeed,
    .clFinish = finish,
    .clSetEventCallback = set_callback,
    .clGetExtensionFunctionAddressForPlatform = extension_of,
};
