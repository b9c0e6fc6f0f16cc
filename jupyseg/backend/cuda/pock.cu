// Primal-dual steps on Pock's relaxation of the Potts model.
#include "relaxation.cuh"

// The dual step: the old corrections, then one sweep of Dykstra's algorithm over the pairs of labels.
extern "C" __global__ void ascend(const void* table) {
    const Pixel p(table);
    if (!p.exists) return;
    const float step = 0.5f / p.pace, size = step / (fmaxf(p.weight(0), p.weight(1)) + 1e-9f);
    for (int k = 0; k < p.shares; k++) {
        const float* ahead = p.trial + k * p.pixels;
        for (int axis = 0; axis < 2; axis++) *p.dual(k, axis) += p.weight(axis) * size * (p.next(ahead, axis) - *ahead);
        if (p.axes == 3) *p.dual(k, 2) = clamped(*p.dual(k, 2) + step * (p.next(ahead, 2) - *ahead), -0.5f, 0.5f);
    }
    for (int renew = 0; renew < 2; renew++) {
        float* border = p.extra;
        for (int i = 1; i < p.shares; i++)
            for (int j = 0; j < i; j++, border += 2 * p.pixels) {
                float x = border[0] * step, y = border[p.pixels] * step;
                if (renew) {
                    const float apart_x = *p.dual(i, 0) - *p.dual(j, 0) + x + x;
                    const float apart_y = *p.dual(i, 1) - *p.dual(j, 1) + y + y;
                    const float excess = (1 - into_disc(apart_x, apart_y)) * 0.5f;
                    border[0] = apart_x * excess / step, border[p.pixels] = apart_y * excess / step;
                    x = apart_x * excess - x, y = apart_y * excess - y;
                }
                *p.dual(i, 0) -= x, *p.dual(i, 1) -= y;
                *p.dual(j, 0) += x, *p.dual(j, 1) += y;
            }
    }
}
