// Rotation-invariant uniform local binary patterns. A thread for each pixel.
#include "common.cuh"

extern "C" __global__ void binary_patterns(const float* gray, const int64* corners, const float* shares, int points,
                                           float tie, int rows, int cols, int count, byte* out) {
    const int at = thread_number();
    if (at >= count) return;
    const int x = at % cols, y = at / cols % rows;
    const float *plane = gray + (at - y * cols - x), centre = gray[at] - tie;
    int ones = 0, changes = 0, before = 0;
    for (int point = 0; point < points; point++) {
        const int row = y + (int)corners[point], col = x + (int)corners[points + point];
        const float *top = plane + reflected(row, rows) * cols, *bottom = plane + reflected(row + 1, rows) * cols;
        const int left = reflected(col, cols), right = reflected(col + 1, cols);
        const float down = shares[point], across = shares[points + point];
        const float upper = mixed(top[left], top[right], across), lower = mixed(bottom[left], bottom[right], across);
        const int bit = mixed(upper, lower, down) > centre;
        changes += point && bit != before;
        ones += bit;
        before = bit;
    }
    out[at] = changes > 2 ? points + 1 : ones;
}
