/* A plugin that prints every event of the host, and of the work-item or work-group with id 1. */
#include <clscope_plugin.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef VERSION
#define VERSION CLSCOPE_PLUGIN_VERSION
#endif
#ifndef REFUSAL
#define REFUSAL NULL
#endif

#define ON(name, type) static void on_##name(__attribute__((unused)) const clscope_host_t *host, const type *it)
#define SAY(...) fprintf(stderr, __VA_ARGS__)

static const char *load(void) { SAY("load\n"); return REFUSAL; }
static void unload(void) { SAY("unload\n"); }

ON(launch_begin, clscope_launch_t)
{
    SAY("launch %s #%lu: %uD, %lu by %lu\n", it->kernel, it->number, it->dimensions, it->global_size[0], it->local_size[0]);
}
ON(launch_end, clscope_launch_t) { SAY("launch %s ends\n", it->kernel); }
ON(group_begin, clscope_group_t) { if (it->id[0] == 1) SAY("group begins\n"); }
ON(group_end, clscope_group_t) { if (it->id[0] == 1) SAY("group ends\n"); }
ON(barrier, clscope_barrier_t) { if (it->group_id[0] == 1) SAY("barrier %lu\n", it->flags); }
ON(item_begin, clscope_item_t) { if (it->global_id[0] == 1) SAY("item begins in group %lu\n", it->group_id[0]); }
ON(item_end, clscope_item_t) { if (it->global_id[0] == 1) SAY("item ends\n"); }

static void instruction(const char *when, const clscope_instruction_t *it)
{
    if (it->item->global_id[0] != 1)
        return;
    SAY("%s %s", when, it->callee ? it->callee : it->opcode);
    for (size_t at = 0; at < it->value_count; at++) {
        const clscope_value_t *value = &it->values[at];
        if (value->kind == CLSCOPE_POINTER)
            SAY(" pointer");
        else
            SAY(" %ux%u:%lu", value->width, value->bits, value->components[value->width - 1]);
    }
    SAY(" at %s:%u in %s\n", it->place->file, it->place->line, it->place->function);
}
ON(before, clscope_instruction_t) { instruction("before", it); }
ON(after, clscope_instruction_t) { instruction("after", it); }

ON(access, clscope_access_t)
{
    static const char *kinds[] = {"load", "store", "atomic load", "atomic update"};
    static const char *spaces[] = {"private", "global", "constant", "local"};
    int now = -1;
    if (it->item->global_id[0] != 1 || !host->read(host, it->address, sizeof now, &now) || host->read(host, 0, 1, &now))
        return;
    SAY("%s %s %lu: %d, now %d\n", kinds[it->kind], spaces[it->space], it->size, it->data ? *(const int *)it->data : -1, now);
}

ON(memory, clscope_memory_t)
{
    static const char *actions[] = {"allocated", "released", "mapped", "mapped for writing", "unmapped", "read", "written"};
    SAY("%s %lu+%lu: %d\n", actions[it->action], it->address - it->allocation, it->size, it->data ? *(const int *)it->data : -1);
}

ON(finding, clscope_finding_t)
{
    SAY("finding %u %s at %u by %d\n", it->severity, it->kind, it->place->line, it->item ? (int)it->item->global_id[0] : -1);
    host->report(host, CLSCOPE_WARNING, "seconded");
    if (getenv("EXIT_AT_FINDING"))
        exit(7);
}

const clscope_plugin_t clscope_plugin = {
    VERSION, NULL, load, unload, on_launch_begin, on_launch_end, on_group_begin, on_group_end, on_barrier,
    on_item_begin, on_item_end, on_before, on_after, on_access, on_memory, on_finding,
};
