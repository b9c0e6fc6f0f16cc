// How far each class leads its best rival. A thread for each cue and cell.
#include "common.cuh"

extern "C" __global__ void margins(const float* costs, int cues, int classes, int size, float* leads, float* lowest) {
    const int at = thread_number();
    if (at >= cues * size) return;
    const float* own = costs + (int64)(at / size) * classes * size + at % size;
    float first = 3e38f, second = 3e38f;
    for (int k = 0; k < classes; k++) {
        second = fminf(second, fmaxf(first, own[k * size]));
        first = fminf(first, own[k * size]);
    }
    lowest[at] = first;
    for (int k = 0; k < classes; k++)
        leads[(int64)k * cues * size + at] = (own[k * size] < second ? second : first) - own[k * size];
}
