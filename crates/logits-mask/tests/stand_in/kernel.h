// The real kernel source, with a block's threads as threads of the host.
#pragma once
#include <barrier>
#include <functional>
#include <thread>
#include <type_traits>

#include "faults.h"
#include "memory.h"

struct Index {
    unsigned x, y;
};
inline thread_local Index blockIdx, threadIdx;
inline Index blockDim;
inline int running_device;

// A thread that has ended waits at the barrier until all have. So a barrier that only some threads
// reach is a fault, and not a hang.
inline std::atomic<unsigned> threads_ended;
inline bool is_block_over;
struct AtBarrier {
    void operator()() noexcept {
        is_block_over = threads_ended == blockDim.x;
        if (!is_block_over && threads_ended > 0)
            fault("only some threads of a block reach a barrier");
        if (is_block_over) threads_ended = 0;
    }
};
inline std::barrier<AtBarrier>* block_barrier;

#define STAND_IN
#define __device__
#define __global__
// Blocks run one at a time, so each finds what the last one left.
#define __shared__ static
inline void __syncthreads() { block_barrier->arrive_and_wait(); }
inline void atomicAnd(unsigned* word, unsigned bits) { std::atomic_ref(*word).fetch_and(bits); }
inline void atomicOr(unsigned* word, unsigned bits) { std::atomic_ref(*word).fetch_or(bits); }

template <typename T>
T& global(T* pointer) {
    const Address address = Address(pointer);
    unsigned char* bytes = device_heap.find(address, sizeof(T), running_device);
    if (bytes && address % alignof(T) == 0) return *reinterpret_cast<T*>(bytes);
    fault(bytes ? "a kernel's access is not aligned" : "a kernel's access is out of bounds");
    static thread_local std::remove_const_t<T> spare;
    return spare;
}

#include "../../src/cuda/mask.cu"

// A kernel with its arguments, which are copied at the launch.
using Call = std::function<void()>;

template <typename... Parameters>
Call bind_arguments(void (*kernel)(Parameters...), void** arguments) {
    const auto next = [&] { return *arguments++; };
    // Braces evaluate from left to right.
    std::tuple<Parameters...> values{*static_cast<Parameters*>(next())...};
    return [=] { std::apply(kernel, values); };
}

inline void run_grid(const Call& call, int device, Index grid, unsigned threads) {
    std::barrier<AtBarrier> barrier(threads);
    block_barrier = &barrier;
    blockDim = {threads, 1};
    running_device = device;
    std::vector<std::jthread> workers;
    for (unsigned thread = 0; thread < threads; thread++) {
        workers.emplace_back([&, thread] {
            threadIdx = {thread, 0};
            for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) {
                for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++) {
                    call();
                    threads_ended++;
                    do __syncthreads();
                    while (!is_block_over);
                }
            }
        });
    }
}
