// Separable filters, second differences, CIELAB, and the rounding of features to bytes.
// A thread for each value.
#include "common.cuh"

extern "C" __global__ void correlate(const float* planes, const float* down, int high, const float* across, int wide,
                                     int rows, int cols, int count, float* out) {
    const int at = thread_number();
    if (at >= count) return;
    const int x = at % cols, y = at / cols % rows;
    const float* plane = planes + (at - y * cols - x);
    float total = 0;
    for (int j = 0; j < wide; j++) {
        const float* column = plane + reflected(x + j - wide / 2, cols);
        float sum = 0;
        for (int i = 0; i < high; i++) sum += column[reflected(y + i - high / 2, rows) * cols] * down[i];
        total += sum * across[j];
    }
    out[at] = total;
}

extern "C" __global__ void bends(const float* planes, float gain, int oriented, int rows, int cols, int count,
                                 float* out) {
    const int at = thread_number();
    if (at >= count) return;
    const int x = at % cols, y = at / cols % rows, left = -(x > 0), right = x + 1 < cols;
    const float *middle = planes + at, *above = middle - cols * (y > 0), *below = middle + cols * (y + 1 < rows);
    const float centre = *middle, a = above[left], b = above[right], c = below[left], d = below[right];
    const float twist = (a - b - (c - d)) * gain / 4;
    float down = (*above - centre + (*below - centre)) * gain;
    float across = (middle[left] - centre + (middle[right] - centre)) * gain;
    if (oriented) {
        const float both = (a - centre + (b - centre) + (c - centre) + (d - centre)) * gain - (down + across) * 2;
        down += both / 4, across += both / 4;
        out[at] = fabsf(down), out[count + at] = fabsf(across);
        out[2 * count + at] = fabsf((down + across) / 2 + twist);
        out[3 * count + at] = fabsf((down + across) / 2 - twist);
    } else {
        const float mean = (down + across) / 2, half = (down - across) / 2, radius = sqrtf(half * half + twist * twist);
        out[at] = mean + radius, out[count + at] = mean - radius;
    }
}

extern "C" __global__ void to_lab(const float* rgb, const float* mixes, int count, float* out) {
    const int at = thread_number();
    if (at >= count) return;
    float linear[3], xyz[3];
    for (int i = 0; i < 3; i++) {
        const float value = rgb[i * count + at], knee = fmaxf(value, 0.04045f);
        linear[i] = (value - knee) / 12.92f + powf((knee + 0.055f) / 1.055f, 2.4f);
    }
    for (int i = 0; i < 3; i++) {
        const float value = linear[0] * mixes[3 * i] + linear[1] * mixes[3 * i + 1] + linear[2] * mixes[3 * i + 2];
        const float knee = fmaxf(value, 0.008856f);
        xyz[i] = (value - knee) * 7.787f + cbrtf(knee);
    }
    out[at] = 1.16f * xyz[1] - 0.16f;
    out[count + at] = 5 * (xyz[0] - xyz[1]);
    out[2 * count + at] = 2 * (xyz[1] - xyz[2]);
}

extern "C" __global__ void quantise(const float* values, float start, float gain, int root, int count, byte* out) {
    const int at = thread_number();
    if (at >= count) return;
    const float value = root ? copysignf(sqrtf(fabsf(values[at])), values[at]) : values[at];
    out[at] = (int)clamped((value - start) * gain + 0.5f, 0, 255);
}
