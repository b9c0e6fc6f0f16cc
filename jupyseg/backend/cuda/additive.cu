// The votes of a model that adds up terms of one feature each. A thread for each pixel.
#include "common.cuh"

extern "C" __global__ void additive_votes(const byte* features, const int* terms, int count, const float* weights,
                                          const float* bias, int classes, int pixels, float* chances, byte* votes) {
    const int at = thread_number();
    if (at >= pixels) return;
    float total = 0;
    for (int k = 0; k < classes; k++) {
        float score = bias[k];
        for (int index = 0; index < count; index++) {
            const int* term = terms + 3 * index;
            const int value = min(max(features[(int64)term[0] * pixels + at] - term[1], 0), term[2]);
            score += value * weights[index * classes + k];
        }
        // The CPU's exp(-score), by ten squarings: a closer one would round some votes the other way.
        float odds = 1 - clamped(score, -40, 40) / 1024;
        for (int i = 0; i < 10; i++) odds *= odds;
        total += chances[(int64)k * pixels + at] = 1 / (1 + odds);
    }
    for (int k = 0; k < classes; k++)
        votes[(int64)k * pixels + at] = (int)(chances[(int64)k * pixels + at] * 255 / total + 0.5f);
}
