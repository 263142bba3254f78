/* Uses the headers and no OpenCL. It is compiled as strict C99 and as C++. */
#include <clscope.h>
#include <ltpv.h>
#include <stdio.h>

static int twice(int a, int b) { return 2 * (a + b); }

int main(void)
{
    int total = 0;
    clscope_range_end();
    clscope_range_begin("outer");
    for (int i = 0; i < 3; i++) {
        CLSCOPE_RANGE("inner");
        clscope_mark("step");
    }
    clscope_range_end();
    LTPV(total += twice(1, 2));
    LTPV(total++, "named");
    if (total)
        LTPV(LTPV(total++, "nested", 4), "in lane 3", 3);
    else
        total = -1;
    LTPV_OPENCL_FINISH();
    printf("%d\n", total);
    return 0;
}
