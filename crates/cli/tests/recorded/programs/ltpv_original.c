/* Does what a program built with LTPV's own header does. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

int main(void)
{
    const char *preload = getenv("LD_PRELOAD");
    void *library = preload && strstr(preload, "ltpv") ? dlopen(preload, RTLD_LAZY) : NULL;
    if (!library)
        return 1;
    void (*add)(const char *, int, long, long) = dlsym(library, "ltpv_add_cpu_instance");
    void (*finish)(void) = dlsym(library, "ltpv_opencl_finish");
    struct timeval now;
    usleep(1000);
    gettimeofday(&now, NULL);
    long stop = now.tv_sec * 1000000 + now.tv_usec;
    add("old style", 2, stop - 250, stop);
    finish();
    return 0;
}
