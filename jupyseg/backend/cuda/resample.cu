// Moving between an image's pixels and coarser grids of cells. A thread for each value that is written.
#include "common.cuh"

template <typename Value>
__device__ void shrink(const Value* planes, int slices, int rows, int cols, int deep, int high, int wide, int count,
                       float* out) {
    const int at = thread_number();
    if (at >= count) return;
    const int few_cols = (cols + wide - 1) / wide, few_rows = (rows + high - 1) / high;
    const int few_slices = (slices + deep - 1) / deep, layer = at / few_cols / few_rows;
    const int left = at % few_cols * wide, top = at / few_cols % few_rows * high, front = layer % few_slices * deep;
    const Value* plane = planes + (int64)(layer / few_slices) * slices * rows * cols;
    float total = 0;
    for (int x = left; x < min(left + wide, cols); x++) {
        float sum = 0;
        for (int z = front; z < min(front + deep, slices); z++)
            for (int y = top; y < min(top + high, rows); y++) sum += plane[((int64)z * rows + y) * cols + x];
        total += sum;
    }
    out[at] = total;
}

extern "C" __global__ void shrink_float32(const float* planes, int slices, int rows, int cols, int deep, int high,
                                          int wide, int count, float* out) {
    shrink(planes, slices, rows, cols, deep, high, wide, count, out);
}

extern "C" __global__ void shrink_uint8(const byte* planes, int slices, int rows, int cols, int deep, int high,
                                        int wide, int count, float* out) {
    shrink(planes, slices, rows, cols, deep, high, wide, count, out);
}

// From (outer, length, inner) to (outer, places, inner).
extern "C" __global__ void interpolate(const float* planes, const int64* before, const float* share, int length,
                                       int places, int inner, int count, float* out) {
    const int at = thread_number();
    if (at >= count) return;
    const int place = at / inner % places;
    const int64 low = before[place], high = min((int)low + 1, length - 1);
    const float* line = planes + (int64)(at / inner / places) * length * inner + at % inner;
    out[at] = mixed(line[low * inner], line[high * inner], share[place]);
}

extern "C" __global__ void weigh(const byte* votes, const float* table, const float* prior, int few_rows,
                                 const int64* before, const float* share, int classes, int slices, int rows, int cols,
                                 float* out) {
    const int at = thread_number();
    if (at >= classes * slices * rows * cols) return;
    const int x = at % cols, y = at / cols % rows, layer = at / cols / rows;
    const int low = (int)before[y] * cols, high = min((int)before[y] + 1, few_rows - 1) * cols;
    const float* offset = prior + (int64)layer * few_rows * cols + x;
    const float* gain = prior + (int64)(classes * slices + layer % slices) * few_rows * cols + x;
    out[at] = mixed(offset[low], offset[high], share[y]) + mixed(gain[low], gain[high], share[y]) * table[votes[at]];
}
