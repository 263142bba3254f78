/* Twice opens the loader that its argument names, and closes it again before a command has finished. */
#include "host.h"

#include <dlfcn.h>

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

static void unfinished(void)
{
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(arguments[2], RTLD_NOW);
        REQUIRE(library);
        OK(CALL(clGetPlatformIDs)(1, &platform, NULL));
        OK(CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        REQUIRE(context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL));
        REQUIRE(queue = CALL(clCreateCommandQueue)(context, device, 0, NULL));
        cl_event never = CALL(clCreateUserEvent)(context, NULL);
        OK(CALL(clEnqueueMarkerWithWaitList)(queue, 1, &never, NULL));
        dlclose(library);
    }
}

MAIN(SCENARIO(unfinished))
