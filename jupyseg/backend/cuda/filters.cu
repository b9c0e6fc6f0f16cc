// Separable filters, CIELAB, and the rounding of features to bytes. A thread for each value.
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
