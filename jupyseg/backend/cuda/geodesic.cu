// Geodesic distance by sweeps. A block for each map: its threads share a line, and meet before the next.
#include "common.cuh"

// Forth, then back, over `lines` lines that are `pitch` apart, each of `length` cells that are `stride` apart.
__device__ void sweep(float* distance, const float* friction, int lines, int pitch, int length, int stride,
                      float straight, float diagonal) {
    for (int step = 0; step < 2 * lines - 2; step++) {
        const int line = step < lines - 1 ? step + 1 : 2 * lines - 3 - step, back = step < lines - 1 ? -pitch : pitch;
        for (int i = threadIdx.x; i < length; i += blockDim.x) {
            const int at = line * pitch + i * stride;
            const float own = 0.5f * friction[at];
            float best = distance[at];
            for (int side = -1; side <= 1; side++) {
                if (i + side < 0 || i + side >= length) continue;
                const int was = at + back + side * stride;
                best = fminf(best, distance[was] + (own + 0.5f * friction[was]) * (side ? diagonal : straight));
            }
            distance[at] = best;
        }
        __syncthreads();
    }
}

extern "C" __global__ void geodesic(float* distance, const float* friction, const float* across, int slices, int rows,
                                    int cols, float deep, float high, float wide, int rounds) {
    const int area = rows * cols;
    const int64 map = (int64)blockIdx.x * slices * area;
    const float diagonal = sqrtf(high * high + wide * wide);
    distance += map, friction += map, across += map;
    for (int turn = 0; turn < (slices == 1 ? 1 : 2 * rounds); turn++)
        for (int step = 0; step < slices; step++) {
            const int own = (turn % 2 ? slices - 1 - step : step) * area, behind = turn % 2 ? own + area : own - area;
            if (step) {
                for (int at = threadIdx.x; at < area; at += blockDim.x) {
                    const float mean = 0.5f * friction[own + at] + 0.5f * friction[behind + at];
                    const float cost = deep * mean + across[min(own, behind) + at];
                    distance[own + at] = fminf(distance[own + at], distance[behind + at] + cost);
                }
                __syncthreads();
            }
            for (int pass = 0; pass < (slices == 1 ? rounds : 1); pass++) {
                sweep(distance + own, friction + own, cols, 1, rows, cols, wide, diagonal);
                sweep(distance + own, friction + own, rows, cols, cols, 1, high, diagonal);
            }
        }
}
