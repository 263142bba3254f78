/* Plugins for clscope's simulator.
 *
 * A plugin is a shared library that defines one constant, with the callbacks that it wants:
 *
 *     const clscope_plugin_t clscope_plugin = {
 *         .version = CLSCOPE_PLUGIN_VERSION, .name = "mine", .access = on_access,
 *     };
 *
 *     cc -shared -fPIC -I"$(clscope paths include)" mine.c -o mine.so
 *     clscope check --plugins ./mine.so ./program
 *
 * Callbacks never run at the same time as each other, so they need no locks. What they are given is valid until
 * they return. They must not call OpenCL, and no exception may leave them.
 *
 * A later version only adds: fields at the end of a struct (but never to clscope_value_t), and constants. So a
 * plugin keeps working with every later clscope, provided that it ignores constants that it does not know. */

#ifndef CLSCOPE_PLUGIN_H
#define CLSCOPE_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CLSCOPE_PLUGIN_VERSION 1

/* Severities. An error fails the run. */
enum { CLSCOPE_ERROR, CLSCOPE_WARNING };
/* Address spaces. */
enum { CLSCOPE_PRIVATE, CLSCOPE_GLOBAL, CLSCOPE_CONSTANT, CLSCOPE_LOCAL };
/* Kinds of access. An update is an atomic store or read-modify-write. */
enum { CLSCOPE_LOAD, CLSCOPE_STORE, CLSCOPE_ATOMIC_LOAD, CLSCOPE_ATOMIC_UPDATE };
/* Kinds of value. */
enum { CLSCOPE_INTEGER, CLSCOPE_FLOAT, CLSCOPE_POINTER };
/* What the host does to memory. A copy is a read and a write, and a fill is a write. */
enum {
    CLSCOPE_ALLOCATED,
    CLSCOPE_RELEASED,
    CLSCOPE_MAPPED_FOR_READING,
    CLSCOPE_MAPPED_FOR_WRITING,
    CLSCOPE_UNMAPPED,
    CLSCOPE_HOST_READ,
    CLSCOPE_HOST_WRITE
};

/* What a callback may ask of clscope. Pass each function the pointer that the callback was given. */
typedef struct clscope_host {
    /* Reports a finding of the kind `plugin`. During an event of a work-item it has that work-item, its line and
     * its callers. Repeats are counted, and suppressions apply. */
    void (*report)(const struct clscope_host *host, uint32_t severity, const char *message);
    /* Copies memory as the event's work-item sees it. Returns 0 if the event has no work-item, or if the bytes
     * are not all in one object. */
    int (*read)(const struct clscope_host *host, uint64_t address, size_t size, void *into);
} clscope_host_t;

typedef struct {
    const char *kernel;
    uint64_t number; /* Which launch of this kernel it is, from 1. */
    uint32_t dimensions;
    uint64_t global_offset[3];
    uint64_t global_size[3];
    uint64_t local_size[3];
} clscope_launch_t;

typedef struct {
    uint64_t id[3];
} clscope_group_t;

typedef struct {
    uint64_t group_id[3];
    uint64_t flags; /* CLK_LOCAL_MEM_FENCE is 1, and CLK_GLOBAL_MEM_FENCE is 2. */
} clscope_barrier_t;

typedef struct {
    uint64_t global_id[3];
    uint64_t local_id[3];
    uint64_t group_id[3];
} clscope_item_t;

/* A place in the source. What is unknown is empty or 0. */
typedef struct {
    const char *file;
    const char *function;
    uint32_t line;
    uint32_t column;
} clscope_place_t;

/* A scalar or a vector. */
typedef struct {
    uint32_t kind;
    uint32_t bits;           /* Of each component; 1 for a truth value. */
    uint32_t width;          /* The number of components. */
    uint64_t components[16]; /* Their bit patterns, zero-extended. */
    uint64_t undefined[16];  /* The bits of each that are undefined. */
} clscope_value_t;

typedef struct {
    const clscope_item_t *item;
    const clscope_place_t *place;
    const char *opcode; /* As in LLVM: "add", "fmul", "load", "br", "call". */
    const char *callee; /* The name of the function that a "call" calls; else NULL. */
    /* Before: the operands, of which a store has the address first. After: the result, if there is one. */
    size_t value_count;
    const clscope_value_t *values;
} clscope_instruction_t;

typedef struct {
    const clscope_item_t *item;
    const clscope_place_t *place;
    uint32_t kind;
    uint32_t space;
    uint64_t address; /* A local or private object has one address in every group or work-item. */
    uint64_t size;
    const void *data; /* The bytes loaded, or those in memory after a store; NULL for atomics. */
} clscope_access_t;

typedef struct {
    uint32_t action;
    uint64_t allocation; /* The address of the whole allocation. */
    uint64_t address;    /* The same addresses as kernels use. */
    uint64_t size;
    const void *data; /* The bytes read or written; else NULL. */
} clscope_memory_t;

typedef struct {
    uint32_t severity;
    const char *kind; /* Such as "out-of-bounds". */
    const char *message;
    const clscope_item_t *item; /* NULL if no work-item is at fault. */
    const clscope_place_t *place;
} clscope_finding_t;

/* Any callback may be NULL. */
typedef struct {
    uint32_t version; /* CLSCOPE_PLUGIN_VERSION. */
    const char *name; /* What findings call the plugin; NULL for the library's file name. */

    /* First in each process that uses the simulator. Returns NULL, or else why the plugin cannot work. */
    const char *(*load)(void);
    /* Last, when the process exits. */
    void (*unload)(void);

    void (*launch_begin)(const clscope_host_t *, const clscope_launch_t *);
    void (*launch_end)(const clscope_host_t *, const clscope_launch_t *);
    void (*group_begin)(const clscope_host_t *, const clscope_group_t *);
    void (*group_end)(const clscope_host_t *, const clscope_group_t *);
    /* A whole work-group passes a barrier. */
    void (*barrier)(const clscope_host_t *, const clscope_barrier_t *);
    void (*item_begin)(const clscope_host_t *, const clscope_item_t *);
    void (*item_end)(const clscope_host_t *, const clscope_item_t *);
    void (*before_instruction)(const clscope_host_t *, const clscope_instruction_t *);
    /* Not called for branches and returns. */
    void (*after_instruction)(const clscope_host_t *, const clscope_instruction_t *);
    /* A work-item has accessed memory. An access that is refused is a finding instead. */
    void (*access)(const clscope_host_t *, const clscope_access_t *);
    /* The host has done something to device memory, or is about to release it. */
    void (*memory)(const clscope_host_t *, const clscope_memory_t *);
    /* A finding has been reported: the first of its kind at its place, and not suppressed. */
    void (*finding)(const clscope_host_t *, const clscope_finding_t *);
} clscope_plugin_t;

__attribute__((visibility("default"))) extern const clscope_plugin_t clscope_plugin;

#ifdef __cplusplus
}
#endif

#endif
