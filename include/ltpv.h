/* LTPV's macros, for `clscope profile`. See clscope.h for what a program needs.
 *
 *     LTPV(statement);                 times the statement, under its own text, in lane 0
 *     LTPV(statement, name);
 *     LTPV(statement, name, lane);
 *     LTPV_OPENCL_FINISH();            collects the commands that have finished
 *
 * With LTPV_PROFILING_ON defined as 0, only the statements remain.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef CLSCOPE_LTPV_H
#define CLSCOPE_LTPV_H

#ifndef LTPV_PROFILING_ON
#define LTPV_PROFILING_ON 1
#endif

#if LTPV_PROFILING_ON

#include "clscope.h"

#define LTPV_TIMED_(statement, name, lane)          \
    do {                                            \
        const uint64_t ltpv_start_ = clscope_now(); \
        statement;                                  \
        clscope_span(name, lane, ltpv_start_);      \
    } while (0)
#define LTPV_OPENCL_FINISH() clscope_collect()

#else

#define LTPV_TIMED_(statement, name, lane) \
    do {                                   \
        statement;                         \
    } while (0)
#define LTPV_OPENCL_FINISH() ((void)0)

#endif

/* The text is taken here, before any macro in the statement is expanded. */
#define LTPV(...) LTPV_FOURTH_(__VA_ARGS__, LTPV_3_, LTPV_2_, LTPV_1_, unused)(#__VA_ARGS__, __VA_ARGS__)
#define LTPV_FOURTH_(a, b, c, fourth, ...) fourth
#define LTPV_1_(text, statement) LTPV_TIMED_(statement, text, 0)
#define LTPV_2_(text, statement, name) LTPV_TIMED_(statement, name, 0)
#define LTPV_3_(text, statement, name, lane) LTPV_TIMED_(statement, name, lane)

#endif
