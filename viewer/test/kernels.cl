// Sums of a square matrix, for kernels.c.

kernel void columns(global const float *matrix, global float *sums)
{
    // </script><img src=x onerror="document.title='broken'"><!--
    const int column = get_global_id(0);
    float sum = 0;
    for (int row = 0; row < 512; row++)
        sum += /* é */ matrix[row * 512 + column];
    sums[column] = sum;
}

// It has the name that a C++ compiler gives to `Rows<float>`.
kernel void _ZTS4RowsIfE(global const float *matrix, global float *sums)
{
    const int row = get_global_id(0);
    float sum = 0;
    for (int column = 0; column < 512; column++)
        sum += matrix[row * 512 + column];
    sums[row] = sum;
}
