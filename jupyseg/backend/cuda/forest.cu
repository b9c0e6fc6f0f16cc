// A forest's votes. Here a pixel does walk each tree, so the list of splits is first linked up.
#include "common.cuh"

// What becomes of a pixel in `leaf`: the next split of that leaf, from `first` on, or else ~class.
__device__ int destination(const int* splits, int first, int stop, const int* sizes, int classes, int leaf) {
    for (int index = first; index < stop; index++)
        if (splits[4 * index + 2] == leaf) return index;
    int k = 0;
    for (int64 rest = leaf; k < classes && rest >= sizes[k]; k++) rest -= sizes[k];
    return ~k;
}

// A block for each tree. A node is (feature, threshold, destination if not above, destination if above).
extern "C" __global__ void link_splits(const int* splits, const int64* starts, const int* leaves, int classes,
                                       int* roots, int* nodes) {
    const int tree = blockIdx.x, first = (int)starts[tree], stop = (int)starts[tree + 1];
    const int* own = leaves + tree * (classes + 1);
    if (threadIdx.x == 0) roots[tree] = destination(splits, first, stop, own + 1, classes, own[0]);
    for (int index = first + threadIdx.x; index < stop; index += blockDim.x)
        for (int part = 0; part < 4; part++) {
            const int entry = splits[4 * index + part];
            nodes[4 * index + part] = part < 2 ? entry : destination(splits, index + 1, stop, own + 1, classes, entry);
        }
}

// A thread for each pixel. The first eight classes are counted in the bytes of one register.
extern "C" __global__ void forest_votes(const byte* features, const int* roots, const int* nodes, int trees,
                                        int classes, int pixels, byte* votes) {
    const int at = thread_number();
    if (at >= pixels) return;
    for (int k = 8; k < classes; k++) votes[(int64)k * pixels + at] = 0;
    unsigned long long counts = 0;
    for (int tree = 0; tree < trees; tree++) {
        int next = roots[tree];
        while (next >= 0) {
            const int* node = nodes + 4 * next;
            next = node[2 + (features[(int64)node[0] * pixels + at] > node[1])];
        }
        if (~next < 8) counts += 1ull << 8 * ~next;
        else if (~next < classes) votes[(int64)~next * pixels + at]++;
    }
    for (int k = 0; k < min(classes, 8); k++) votes[(int64)k * pixels + at] = (byte)(counts >> 8 * k);
}
