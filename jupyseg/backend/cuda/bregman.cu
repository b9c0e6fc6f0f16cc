// Split Bregman steps on the relaxed Potts model: Zhao, Zhu and Luo's equations 7 to 9.
#include "relaxation.cuh"

// Equation 8 on one colour of the chessboard. The neighbours are all of the other colour.
extern "C" __global__ void relax(const void* table, int colour, int rounds) {
    const Pixel p(table);
    if (!p.exists || p.parity != colour) return;
    float after[3], before[3], links = 1e-3f, top = -1e30f;
    for (int axis = 0; axis < 3; axis++) {
        after[axis] = p.weight(axis), before[axis] = p.last_weight(axis);
        if (axis < 2) {
            const float* other = p.weights + (1 - axis) * p.pixels;
            after[axis] *= after[axis] / (fmaxf(after[axis], *other) + 1e-9f);
            before[axis] *= before[axis] / (fmaxf(before[axis], p.last(other, axis)) + 1e-9f);
        }
        links += after[axis] + before[axis];
    }
    for (int k = 0; k < p.shares; k++) {
        const float* share = p.share(k);
        float pull = *share * 1e-3f - p.cost(k);
        for (int axis = 0; axis < 3; axis++) {
            if (axis >= p.axes) continue;
            const float* split = p.extra + (k * p.axes + axis) * p.pixels;
            pull += after[axis] * p.next(share, axis) + before[axis] * p.last(share, axis);
            pull += p.last(split, axis) - *split;
        }
        top = fmaxf(top, p.trial[k * p.pixels] = pull / links);
    }
    const float shift = p.simplex_shift(top, rounds);
    for (int k = 0; k < p.shares; k++) *p.share(k) = clamped(p.trial[k * p.pixels] - shift, 0, 1);
}

// Equation 9 and the update of the error, leaving weight * (v - e) for `relax`. At `first`, v is the gradient.
extern "C" __global__ void shrink(const void* table, int first) {
    const Pixel p(table);
    if (!p.exists) return;
    const float right = p.weight(0), lower = p.weight(1), inverse = 1 / (fmaxf(right, lower) + 1e-9f);
    const float step = first ? 0 : p.pace;
    for (int k = 0; k < p.shares; k++) {
        const float *share = p.share(k), old_x = *p.dual(k, 0), old_y = *p.dual(k, 1);
        const float along = right * inverse * (p.next(share, 0) - *share);
        const float across = lower * inverse * (p.next(share, 1) - *share);
        float x = old_x + along * step, y = old_y + across * step, *split = p.extra + k * p.axes * p.pixels;
        const float scale = into_disc(x, y);
        *p.dual(k, 0) = x *= scale, *p.dual(k, 1) = y *= scale;
        split[0] = right * (along + (old_x - x - x) / p.pace);
        split[p.pixels] = lower * (across + (old_y - y - y) / p.pace);
        if (p.axes == 3) {
            const float old = *p.dual(k, 2), through = p.weight(2) > 0 ? p.next(share, 2) - *share : 0;
            const float z = *p.dual(k, 2) = clamped(old + through * step, -1, 1);
            split[2 * p.pixels] = p.weight(2) * (through + (old - z - z) / p.pace);
        }
    }
}
