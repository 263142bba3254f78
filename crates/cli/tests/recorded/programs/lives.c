/* Threads, processes, and ways to end. */
#include "host.h"

#include <dlfcn.h>

enum { CALLS = 2000 };

static void *calls_from(void *first)
{
    for (size_t i = 0; i < CALLS; i++)
        numbered_call((size_t)first + i);
    return NULL;
}

static void threads(void)
{
    pthread_t all[64];
    numbered_call(0);
    for (size_t i = 0; i < 64; i++)
        REQUIRE(pthread_create(&all[i], NULL, calls_from, (void *)(1 + i * CALLS)) == 0);
    for (size_t i = 0; i < 64; i++)
        pthread_join(all[i], NULL);
}

static void *one_call(void *number)
{
    numbered_call((size_t)number);
    return NULL;
}

static void short_threads(void)
{
    for (size_t i = 0; i < 300; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, one_call, (void *)i) == 0);
        pthread_join(thread, NULL);
    }
}

static void single(void)
{
    numbered_call(atol(arguments[2]));
}

static void become(size_t number)
{
    char text[32];
    snprintf(text, sizeof text, "%zu", number);
    execl("/proc/self/exe", "lives", "single", text, NULL);
    REQUIRE(!"exec");
}

/* Each child makes a call as a fork and another after exec. */
static void children(void)
{
    numbered_call(0);
    for (size_t i = 0; i < 200; i++) {
        if (fork() == 0) {
            numbered_call(1 + 2 * i);
            become(2 + 2 * i);
        }
        if (i >= 8)
            wait(NULL);
    }
    while (wait(NULL) > 0) {}
    become(401);
}

static void *calls_without_end(void *unused)
{
    for (;;)
        numbered_call(0);
    return unused;
}

/* A child that loads a library needs the dynamic linker's lock, as taking a stack does. */
static void forks_beside_calls(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, calls_without_end, NULL) == 0);
    for (size_t i = 1; i <= 100; i++) {
        if (fork() == 0) {
            alarm(20);
            REQUIRE(dlopen("libresolv.so.2", RTLD_NOW));
            numbered_call(i);
            _exit(0);
        }
        int status;
        REQUIRE(wait(&status) > 0 && status == 0);
    }
    _exit(0);
}

static void orphan(void)
{
    numbered_call(0);
    if (fork() == 0) {
        usleep(200000);
        numbered_call(1);
        become(2);
    }
}

static void inherited_names(void)
{
    open_queue(0);
    if (fork() == 0)
        _exit(clRetainMemObject(buffer));
    wait(NULL);
}

/* As a daemon does, and then enough calls to make the recording grow. */
static void cuts_itself_off(void)
{
    numbered_call(0);
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
    REQUIRE(chdir("/") == 0);
    for (size_t i = 1; i < 50000; i++)
        numbered_call(i);
}

static void await_first_thread(char wanted)
{
    for (char state = 0; state != wanted; usleep(20000)) {
        FILE *file = fopen("/proc/self/stat", "r");
        REQUIRE(fscanf(file, "%*d %*s %c", &state) == 1);
        fclose(file);
    }
}

static void *call_alone(void *unused)
{
    await_first_thread('Z');
    clCreateKernel(NULL, "alone", NULL);
    exit(0);
    return unused;
}

static void first_thread_ends(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, call_alone, NULL);
    pthread_exit(NULL);
}

/* Calls at the moment that its input ends, says so, and lives until the file `stop` is there. */
static void on_cue(void)
{
    fputs("ready\n", stderr);
    getchar();
    numbered_call(0);
    fputs("called\n", stderr);
    while (access("stop", F_OK))
        usleep(5000);
}

static void *interrupt(void *unused)
{
    /* The other thread cannot say when it has begun to wait, but it is then asleep. */
    await_first_thread('S');
    const char *how = arguments[2];
    if (!strcmp(how, "_exit"))
        _exit(5);
    if (!strcmp(how, "wait"))
        fputs("waiting\n", stderr);
    else
        signal(atoi(how), SIG_DFL), kill(getpid(), atoi(how));
    return unused;
}

/* Ends, in the way that the next argument names, while it waits for an event that never fires. */
static void dies(void)
{
    open_queue(0);
    cl_event never = clCreateUserEvent(context, NULL), marker;
    OK(clEnqueueMarkerWithWaitList(queue, 1, &never, &marker));
    for (size_t i = 0; i < 1000; i++)
        numbered_call(i);
    signal(SIGINT, SIG_DFL);
    pthread_t thread;
    pthread_create(&thread, NULL, interrupt, NULL);
    clWaitForEvents(1, &marker);
}

/* Says when it has begun, and calls until it is killed or the file `stop` is there. */
static void endless(void)
{
    numbered_call(0);
    fprintf(stderr, "%d\n", getpid());
    for (size_t i = 1; i < 1000000 && access("stop", F_OK); i++)
        numbered_call(i);
}

MAIN(SCENARIO(threads), SCENARIO(short_threads), SCENARIO(single), SCENARIO(children), SCENARIO(orphan),
     SCENARIO(inherited_names), SCENARIO(cuts_itself_off), SCENARIO(first_thread_ends), SCENARIO(on_cue),
     SCENARIO(dies), SCENARIO(endless), SCENARIO(forks_beside_calls))
