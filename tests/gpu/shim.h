// Enough of CUDA to run the package's .cu files on the host, with the threads in any order.
#define _XOPEN_SOURCE 700
#include <math.h>
#include <stdlib.h>
#include <ucontext.h>

#include <utility>

#define __global__
#define __device__

struct Index {
    unsigned x;
};
static Index threadIdx, blockIdx, blockDim;

static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }

// Where a file has barriers, each thread of a block is a fibre, which runs until the next one.
static ucontext_t scheduler, *running;
static bool finished;
static void (*body)();
static void __syncthreads() { swapcontext(running, &scheduler); }
static void fibre() { body(), finished = true; }

// 0..count-1: forwards for order 0, backwards for 1, and otherwise shuffled.
static void arrange(unsigned* turns, unsigned count, unsigned long long& order) {
    for (unsigned i = 0; i < count; i++) turns[i] = order == 1 ? count - 1 - i : i;
    for (unsigned i = count; order > 1 && i > 1; i--) {
        order = (order * 6364136223846793005ull + 1442695040888963407ull) | 2;
        std::swap(turns[i - 1], turns[(order >> 33) % i]);
    }
}

// False if only some threads of a block came to a barrier, at which a GPU may hang.
static bool run_block(unsigned* turns, unsigned long long& order) {
    const size_t room = 1 << 15;
    static ucontext_t fibres[1024];
    static char* stacks = (char*)malloc(1024 * room);
    for (unsigned i = 0; i < blockDim.x; i++) {
        getcontext(&fibres[i]);
        fibres[i].uc_stack.ss_sp = stacks + i * room, fibres[i].uc_stack.ss_size = room, fibres[i].uc_link = &scheduler;
        makecontext(&fibres[i], fibre, 0);
    }
    for (;;) {
        unsigned done = 0;
        arrange(turns, blockDim.x, order);
        for (unsigned i = 0; i < blockDim.x; i++) {
            running = &fibres[threadIdx.x = turns[i]], finished = false;
            swapcontext(&scheduler, running);
            done += finished;
        }
        if (done) return done == blockDim.x;
    }
}

static bool run_grid(unsigned blocks, unsigned threads, unsigned long long order, bool barriers) {
    unsigned *block_turns = (unsigned*)malloc(blocks * sizeof(unsigned)), turns[1024];
    bool even = true;
    blockDim.x = threads;
    arrange(block_turns, blocks, order);
    arrange(turns, threads, order);
    for (unsigned i = 0; i < blocks; i++) {
        blockIdx.x = block_turns[i];
        if (barriers) even &= run_block(turns, order);
        else for (unsigned j = 0; j < threads; j++) threadIdx.x = turns[j], body();
    }
    free(block_turns);
    return even;
}

// Each parameter's type as the compiler sees it: NumPy's letter, after * for a pointer and & for one to constants.
template <typename T> struct Code;
template <> struct Code<unsigned char> { static constexpr char letter = 'B', kind = ' '; };
template <> struct Code<void> : Code<unsigned char> {};
template <> struct Code<unsigned short> { static constexpr char letter = 'H', kind = ' '; };
template <> struct Code<int> { static constexpr char letter = 'i', kind = ' '; };
template <> struct Code<long long> { static constexpr char letter = 'q', kind = ' '; };
template <> struct Code<float> { static constexpr char letter = 'f', kind = ' '; };
template <typename T> struct Code<T*> { static constexpr char letter = Code<T>::letter, kind = '*'; };
template <typename T> struct Code<const T*> { static constexpr char letter = Code<T>::letter, kind = '&'; };

template <typename... Types> const char* signature(void (*)(Types...)) {
    static const char codes[] = {Code<Types>::kind..., Code<Types>::letter..., 0};
    return codes;
}

static char* arguments;  // eight bytes for each
template <typename... Types, size_t... At> void call(void (*kernel)(Types...), std::index_sequence<At...>) {
    kernel(*(Types*)(arguments + 8 * At)...);
}
template <typename... Types> void call(void (*kernel)(Types...)) { call(kernel, std::index_sequence_for<Types...>()); }

#define EXPORT(name, barriers)                                                                                  \
    extern "C" const char* signature_##name() { return signature(name); }                                       \
    extern "C" int launch_##name(unsigned blocks, unsigned threads, unsigned long long order, char* given) {    \
        arguments = given, body = [] { call(name); };                                                           \
        return run_grid(blocks, threads, order, barriers);                                                      \
    }
