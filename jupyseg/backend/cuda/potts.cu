// Primal-dual steps on the relaxed Potts model.
#include "relaxation.cuh"

// The dual step: a disc within the slice, and an interval across slices.
extern "C" __global__ void ascend(const void* table) {
    const Pixel p(table);
    if (!p.exists) return;
    const float step = 0.5f / p.pace, size = step / (fmaxf(p.weight(0), p.weight(1)) + 1e-9f);
    const float right = p.weight(0) * size, lower = p.weight(1) * size;
    for (int k = 0; k < p.shares; k++) {
        const float* ahead = p.trial + k * p.pixels;
        const float x = *p.dual(k, 0) + right * (p.next(ahead, 0) - *ahead);
        const float y = *p.dual(k, 1) + lower * (p.next(ahead, 1) - *ahead), shrink = into_disc(x, y);
        *p.dual(k, 0) = x * shrink, *p.dual(k, 1) = y * shrink;
        if (p.axes == 3) *p.dual(k, 2) = clamped(*p.dual(k, 2) + step * (p.next(ahead, 2) - *ahead), -1, 1);
    }
}

extern "C" __global__ void strongest(const float* state, int shares, int axes, int pixels, const byte* values,
                                     byte* labels) {
    const int at = thread_number();
    if (at >= pixels) return;
    float best = shares == 1 ? 0.5f : -1;
    int number = 0;
    for (int k = 0; k < shares; k++) {
        const float share = state[(int64)k * (1 + axes) * pixels + at];
        if (share > best) best = share, number = k + (shares == 1);
    }
    labels[at] = values[number];
}

// A thread for each mark.
extern "C" __global__ void hold(const int64* positions, const byte* numbers, float price, int marks, int classes,
                                int pixels, float* costs) {
    const int mark = thread_number();
    if (mark >= marks) return;
    for (int64 k = 0; k < classes; k++) costs[k * pixels + positions[mark]] = k == numbers[mark] ? 0 : price;
}
