// A small convolutional network. Each layer's output lies in the arena as (items * slices, rows, cols, channels).
#include "common.cuh"

// A row of `Network.layers`, then the size of its output and where that begins.
struct Layer {
    int64 source, size, added, rectified, channels, first_weight, rows, cols, start;
};

struct Pass {
    const float *items, *shared, *weights;
    const Layer* layers;
    float *arena, *out;
    int images, own_planes, shared_planes, slices, outputs;
};

extern "C" __global__ void begin(void* table, const float* items, const float* shared, const float* weights,
                                 const int64* layers, float* arena, float* out, int images, int own_planes,
                                 int shared_planes, int slices, int outputs) {
    if (thread_number()) return;
    *(Pass*)table = {items, shared, weights, (const Layer*)layers, arena, out,
                     images, own_planes, shared_planes, slices, outputs};
}

// One image of a layer's output.
struct Tensor {
    const float* values;
    int rows, cols, channels;
    __device__ Tensor(const Pass& pass, int64 layer, int image) {
        const Layer& own = pass.layers[layer];
        rows = (int)own.rows, cols = (int)own.cols, channels = (int)own.channels;
        values = pass.arena + own.start + (int64)image * rows * cols * channels;
    }
    __device__ const float* at(int y, int x) const { return values + (y * cols + x) * channels; }
};

// The value of a tensor of the same size, or of one of half the size (or of one pixel), interpolated.
__device__ float added(Tensor from, int rows, int cols, int y, int x, int channel) {
    if (from.rows == rows && from.cols == cols) return from.at(y, x)[channel];
    const int row = min(y / 2, from.rows - 1), next_row = min(max(y / 2 + 2 * (y % 2) - 1, 0), from.rows - 1);
    const int col = min(x / 2, from.cols - 1), next_col = min(max(x / 2 + 2 * (x % 2) - 1, 0), from.cols - 1);
    const float sides = from.at(row, next_col)[channel] + from.at(next_row, col)[channel];
    return from.at(row, col)[channel] * 0.5625f + sides * 0.1875f + from.at(next_row, next_col)[channel] * 0.0625f;
}

// A thread for each value of the output, so sixteen neighbours read sixteen consecutive weights.
extern "C" __global__ void convolve(const void* table, int number, int last) {
    const Pass pass = *(const Pass*)table;
    const Layer layer = pass.layers[number];
    const int at = thread_number(), rows = (int)layer.rows, cols = (int)layer.cols, channels = (int)layer.channels;
    if (at >= pass.images * rows * cols * channels) return;
    const int channel = at % channels, x = at / channels % cols, y = at / channels / cols % rows;
    const int image = at / channels / cols / rows, item = image / pass.slices, z = image % pass.slices;
    const int size = max((int)layer.size, 1), pixel = (z * rows + y) * cols + x;
    const int planes = pass.own_planes + pass.shared_planes;
    const int inputs = layer.source < 0 ? planes : (int)pass.layers[layer.source].channels;
    const int64 plane = (int64)pass.slices * rows * cols;
    const int lane = channel % 16;
    const float* weight = pass.weights + layer.first_weight + (channel - lane) * (size * size * inputs + 1) + lane;
    float total = *weight;
    weight += 16;
    if (layer.source < 0) {
        const float* own = pass.items + item * pass.own_planes * plane + pixel;
        for (int i = 0; i < pass.own_planes; i++, weight += 16) total += *weight * own[i * plane];
        for (int i = 0; i < pass.shared_planes; i++, weight += 16) total += *weight * pass.shared[i * plane + pixel];
    } else if (layer.size == 0) {
        const Tensor source(pass, layer.source, image);
        for (int i = 0; i < inputs; i++) {
            float sum = 0;
            for (int cell = 0; cell < source.rows * source.cols; cell++) sum += source.values[cell * inputs + i];
            total += weight[16 * i] * (sum / (source.rows * source.cols));
        }
    } else {
        const Tensor source(pass, layer.source, image);
        const int top = size == 2 ? 2 * y : y - size / 2, left = size == 2 ? 2 * x : x - size / 2;
        for (int row = top; row < top + size; row++)
            for (int col = left; col < left + size; col++, weight += 16 * inputs) {
                if (row < 0 || row >= source.rows || col < 0 || col >= source.cols) continue;
                const float* values = source.at(row, col);
                for (int i = 0; i < inputs; i++) total += weight[16 * i] * values[i];
            }
    }
    if (layer.added >= 0) total += added(Tensor(pass, layer.added, image), rows, cols, y, x, channel);
    if (layer.rectified) total = fmaxf(total, 0);
    if (!last) pass.arena[layer.start + at] = total;
    else if (channel < pass.outputs) pass.out[(item * pass.outputs + channel) * plane + pixel] = total;
}
