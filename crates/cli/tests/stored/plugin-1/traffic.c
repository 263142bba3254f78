/* Prints the bytes of global memory that each launch loads and stores, and warns of a launch that stores none.
 *
 *     cc -shared -fPIC -I"$(clscope paths include)" traffic.c -o traffic.so
 *     clscope check --plugins ./traffic.so ./program
 */

#include <inttypes.h>
#include <stdio.h>

#include <clscope_plugin.h>

static uint64_t loaded, stored;

static void launch_begin(const clscope_host_t *host, const clscope_launch_t *launch) {
    (void)host;
    (void)launch;
    loaded = stored = 0;
}

static void on_access(const clscope_host_t *host, const clscope_access_t *access) {
    (void)host;
    if (access->space != CLSCOPE_GLOBAL)
        return;
    if (access->kind == CLSCOPE_LOAD || access->kind == CLSCOPE_ATOMIC_LOAD)
        loaded += access->size;
    else
        stored += access->size;
}

static void launch_end(const clscope_host_t *host, const clscope_launch_t *launch) {
    fprintf(stderr, "%s: loaded %" PRIu64 " bytes, stored %" PRIu64 "\n", launch->kernel, loaded, stored);
    if (stored == 0)
        host->report(host, CLSCOPE_WARNING, "the launch stored nothing in global memory");
}

const clscope_plugin_t clscope_plugin = {
    .version = CLSCOPE_PLUGIN_VERSION,
    .name = "traffic",
    .launch_begin = launch_begin,
    .launch_end = launch_end,
    .access = on_access,
};
