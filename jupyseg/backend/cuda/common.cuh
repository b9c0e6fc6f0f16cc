// What all kernels share. Arrays are C-contiguous, and end in (slices, rows, cols).

typedef unsigned char byte;
typedef long long int64;

__device__ inline int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline float clamped(float value, float low, float high) { return fminf(fmaxf(value, low), high); }

__device__ inline float mixed(float from, float to, float share) { return from + share * (to - from); }

// An index into a line that is mirrored about both ends, as often as it takes: NumPy's "symmetric".
__device__ inline int reflected(int at, int length) {
    if (at >= 0 && at < length) return at;
    at = (at < 0 ? -1 - at : at) % (2 * length);
    return at < length ? at : 2 * length - 1 - at;
}
