// The histogram of a square around every pixel: sums down its columns, then across. A thread for each bin and pixel.
#include "common.cuh"

// A side is 127 at most, so these sums fit in 16 bits.
extern "C" __global__ void sum_down(const byte* codes, const byte* mass, int side, int rows, int cols, int pixels,
                                    int count, unsigned short* sums) {
    const int at = thread_number();
    if (at >= count) return;
    const int bin = at / pixels, pixel = at % pixels, y = pixel / cols % rows;
    int total = 0;
    for (int i = -(side / 2); i <= side / 2; i++) {
        const int other = pixel + (reflected(y + i, rows) - y) * cols;
        if (codes[other] == bin) total += mass[other];
    }
    sums[at] = total;
}

extern "C" __global__ void mean_across(const unsigned short* sums, int side, float share, int cols, int count,
                                       float* out) {
    const int at = thread_number();
    if (at >= count) return;
    const int x = at % cols;
    int total = 0;
    for (int j = -(side / 2); j <= side / 2; j++) total += sums[at - x + reflected(x + j, cols)];
    out[at] = total * share;
}
