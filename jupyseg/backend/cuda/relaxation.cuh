// What the three solvers share. A thread for each pixel; a kernel reads of its neighbours only what it never writes.
#include "common.cuh"

struct Problem {
    const float *costs, *weights;
    float* state;    // (shares, 1 + axes, pixels): each share and its dual vector
    float* trial;    // (shares, pixels): the shares before projection; after a primal step, their extrapolation
    float* extra;    // Bregman's weight * (v - e), or Pock's borders
    float gain;      // the costs' factor
    float pace;      // the primal step over the dual one, or Bregman's penalty
    int shares, axes, slices, rows, cols;
};

// Take up a state whose cells cover (deep, high, wide) pixels. From a coarser one, the flows carry over.
// With cells of no pixels, begin from the cheapest labels.
extern "C" __global__ void begin(void* table, const float* costs, const float* weights, float* state, float* trial,
                                 float* extra, float gain, float pace, int shares, int axes, int slices, int rows,
                                 int cols, const float* start, const float* start_weights, int deep, int high,
                                 int wide) {
    const int at = thread_number(), pixels = slices * rows * cols;
    if (at >= pixels) return;
    if (at == 0) *(Problem*)table = {costs, weights, state, trial, extra, gain, pace, shares, axes, slices, rows, cols};
    if (!wide) {
        const int hidden = shares == 1;
        int64 cheapest = 0;
        for (int64 k = 1; k < shares + hidden; k++)
            if (costs[k * pixels + at] < costs[cheapest * pixels + at]) cheapest = k;
        for (int64 plane = 0; plane < shares * (1 + axes); plane++)
            state[plane * pixels + at] = plane == (cheapest - hidden) * (1 + axes);
        return;
    }
    const int few_cols = (cols + wide - 1) / wide, few_rows = (rows + high - 1) / high;
    const int cells = (slices + deep - 1) / deep * few_rows * few_cols;
    const int cell = (at / cols / rows / deep * few_rows + at / cols % rows / high) * few_cols + at % cols / wide;
    for (int64 plane = 0; plane < shares * (1 + axes); plane++) {
        float value = start[plane * cells + cell];
        const int64 axis = plane % (1 + axes) - 1;
        if (wide == 2 && axis >= 0) {
            const float face = (axis == 0 ? wide : axis == 1 ? high : deep) / (float)(deep * high * wide);
            const float ratio = start_weights[axis * cells + cell] * face / (weights[axis * pixels + at] + 1e-6f);
            value = clamped(value * ratio, -1, 1);
        }
        state[plane * pixels + at] = value;
    }
}

// A thread's pixel. The arrays begin at it, and the axes are cols, rows and slices.
struct Pixel : Problem {
    int64 pixels;
    int stride[3], parity;
    bool exists, has_last[3], has_next[3];

    __device__ Pixel(const void* table) : Problem(*(const Problem*)table) {
        const int at = thread_number(), x = at % cols, y = at / cols % rows, z = at / cols / rows;
        pixels = (int64)slices * rows * cols, exists = at < pixels, parity = (x + y + z) % 2;
        stride[0] = 1, stride[1] = cols, stride[2] = rows * cols;
        has_last[0] = x > 0, has_last[1] = y > 0, has_last[2] = axes == 3 && z > 0;
        has_next[0] = x + 1 < cols, has_next[1] = y + 1 < rows, has_next[2] = axes == 3 && z + 1 < slices;
        if (exists) costs += at, weights += at, state += at, trial += at, extra += at;
    }

    // A plane's value at the neighbour before or after this pixel, and 0 outside the image.
    __device__ float last(const float* own, int axis) const { return has_last[axis] ? own[-stride[axis]] : 0; }
    __device__ float next(const float* own, int axis) const { return has_next[axis] ? own[stride[axis]] : 0; }

    __device__ float weight(int axis) const { return axis < axes ? weights[axis * pixels] : 0; }
    __device__ float last_weight(int axis) const { return has_last[axis] ? weights[axis * pixels - stride[axis]] : 0; }
    __device__ float* share(int k) const { return state + k * (1 + axes) * pixels; }
    __device__ float* dual(int k, int axis) const { return share(k) + (1 + axis) * pixels; }
    __device__ float cost(int k) const { return gain * (shares > 1 ? costs[k * pixels] : costs[pixels] - costs[0]); }

    // What to take from each trial share, of which `top` is the largest, so that those above 0 add up to 1.
    __device__ float simplex_shift(float top, int rounds) const {
        if (shares == 1) return 0;
        float shift = top - 1;
        for (int i = 0; i < rounds; i++) {
            float total = 0, count = 0;
            for (int k = 0; k < shares; k++) {
                const float excess = trial[k * pixels] - shift;
                if (excess > 0) total += excess, count += 1;
            }
            shift += (total - 1) / fmaxf(count, 1);
        }
        return shift;
    }
};

// The factor that takes a vector into the unit disc.
__device__ inline float into_disc(float x, float y) { return 1 / sqrtf(fmaxf(x * x + y * y, 1)); }

// The primal step of Chambolle and Pock, with `rounds` of Newton's method for the projection.
extern "C" __global__ void descend(const void* table, int rounds) {
    const Pixel p(table);
    if (!p.exists) return;
    float after[3], before[3], links = 1e-3f, top = -1e30f;
    for (int axis = 0; axis < 3; axis++) links += (after[axis] = p.weight(axis)) + (before[axis] = p.last_weight(axis));
    const float size = p.pace / links;
    for (int k = 0; k < p.shares; k++) {
        float flow = -p.cost(k);
        for (int axis = 0; axis < 3; axis++)
            if (axis < p.axes) flow += after[axis] * *p.dual(k, axis) - before[axis] * p.last(p.dual(k, axis), axis);
        top = fmaxf(top, p.trial[k * p.pixels] = *p.share(k) + size * flow);
    }
    const float shift = p.simplex_shift(top, rounds);
    for (int k = 0; k < p.shares; k++) {
        const float share = clamped(p.trial[k * p.pixels] - shift, 0, 1);
        p.trial[k * p.pixels] = share + share - *p.share(k);
        *p.share(k) = share;
    }
}
