// Haralick's 13 measures. Each worker slides a co-occurrence matrix of its own along short runs of a row.
#include "common.cuh"

// One worker's counts. They lie `pitch` apart, so that neighbouring workers read neighbouring addresses.
struct Counts {
    unsigned short* first;
    int64 pitch;
    __device__ unsigned short& operator[](int at) const { return first[at * pitch]; }
    __device__ Counts after(int skip) const { return {first + skip * pitch, pitch}; }
};

struct Square {
    const byte* plane;
    const int64* gains;
    int rows, cols, top, side, levels;
    Counts greys, sums, differences, matrix;
    int64 entropy, squares;

    // Add or take away the pairs within a column and, if `linked`, those with the column `beside` it.
    __device__ void count(int column, int beside, bool linked, int sign) {
        for (int way = 0; way < (linked ? 4 : 1); way++) {
            const int shift = way ? way - 2 : 1;
            const byte *own = plane + reflected(column, cols), *other = plane + reflected(way ? beside : column, cols);
            for (int y = max(0, -shift); y < side - max(0, shift); y++) {
                const int a = own[reflected(top + y, rows) * cols], b = other[reflected(top + y + shift, rows) * cols];
                const int low = min(a, b), high = max(a, b), before = matrix[low * levels + high];
                matrix[low * levels + high] = before + sign;
                const int64* gain = gains + 4 * (before + min(sign, 0)) + 2 * (a == b);
                entropy += sign * gain[0];
                squares += sign * gain[1];
                greys[a] += sign;
                greys[b] += sign;
                sums[a + b] += sign;
                differences[high - low] += sign;
            }
        }
    }
};

struct Moments {
    double mean, variance, entropy;
};

__device__ Moments moments(Counts counts, int length, int64 total, const int64* logs, double unit) {
    int64 first = 0, second = 0, entropy = 0;
    for (int level = 0; level < length; level++) {
        const int64 count = counts[level];
        first += level * count;
        second += level * level * count;
        entropy += logs[count];
    }
    const double variance = (double)(second * total - first * first) / (total * total);
    return {(double)first / total, variance, (logs[total] - entropy) / (unit * total)};
}

__device__ void summarise(const Square& square, int pairs, const int64* logs, double unit, int64 pitch, float* out) {
    const Moments grey = moments(square.greys, square.levels, 2 * pairs, logs, unit);
    const Moments sum = moments(square.sums, 2 * square.levels, pairs, logs, unit);
    const Moments difference = moments(square.differences, square.levels, pairs, logs, unit);
    const double contrast = difference.variance + difference.mean * difference.mean;
    const double joint = (logs[2 * pairs] - square.entropy) / (unit * 2 * pairs);
    const double information = fmax(2 * grey.entropy - joint, 0.0);
    float homogeneity = 0;
    for (int level = 0; level < square.levels; level++)
        homogeneity += (float)square.differences[level] / (1 + level * level);
    const double measures[13] = {
        square.squares / (4.0 * pairs * pairs),
        contrast,
        grey.variance > 0 ? 1 - contrast / (2 * grey.variance) : 1,
        grey.variance,
        (double)homogeneity / pairs,
        sum.mean + 2,
        sum.variance,
        sum.entropy,
        joint,
        difference.variance,
        difference.entropy,
        grey.variance > 0 ? -information / grey.entropy : 0,
        sqrt(1 - exp(-2 * information)),
    };
    for (int i = 0; i < 13; i++) out[i * pitch] = (float)measures[i];
}

// `counts` is (levels * (levels + 4), workers) zeros, and each run leaves it so.
extern "C" __global__ void haralick(const byte* grey, int levels, int side, int pairs, const int64* logs,
                                    const int64* gains, float unit, int slices, int rows, int cols, int run,
                                    int workers, unsigned short* counts, float* out) {
    const int worker = thread_number(), runs = (cols + run - 1) / run, halo = side / 2;
    if (worker >= workers) return;
    const Counts own = {counts + worker, workers};
    for (int job = worker; job < slices * rows * runs; job += workers) {
        const int line = job / runs, y = line % rows, start = job % runs * run;
        const int first = start - halo, last = min(start + run, cols) - 1 + halo;
        Square square = {grey + (line - y) * cols, gains, rows, cols, y - halo, side, levels,
                         own, own.after(levels), own.after(3 * levels), own.after(4 * levels), 0, 0};
        for (int x = first; x <= last + side; x++) {
            if (x - side >= first) square.count(x - side, x - side + 1, x - side < last, -1);
            if (x > last) continue;
            square.count(x, x - 1, x > first, 1);
            if (x - halo >= start)
                summarise(square, pairs, logs, unit, (int64)slices * rows * cols, out + line * cols + x - halo);
        }
    }
}
