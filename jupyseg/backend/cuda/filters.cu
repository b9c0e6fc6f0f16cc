// Separable filters, and the rounding of features to bytes. A thread for each value.
#include "common.cuh"

extern "C" __global__ void correlate(const float* planes, const float* down, int high, const float* across, int wide,
                                     int rows, int cols, int count, float* out) {
    const int at = thread_number();
    if (at >= count) return;
    const int x = at % cols, y = at / cols % rows;
    const float* plane = planes + (at - y * cols - x);
    float total = 0;
    for (int j = 0; j < wide; j++) {
        const float* column = plane + reflected(x + j - wide / 2, cols);
        float sum = 0;
        for (int i = 0; i < high; i++) sum += column[reflected(y + i - high / 2, rows) * cols] * down[i];
        total += sum * across[j];
    }
    out[at] = total;
}

extern "C" __global__ void quantise(const float* values, float start, float gain, int root, int count, byte* out) {
    const int at = thread_number();
    if (at >= count) return;
    const float value = root ? copysignf(sqrtf(fabsf(values[at])), values[at]) : values[at];
    out[at] = (int)clamped((value - start) * gain + 0.5f, 0, 255);
}
