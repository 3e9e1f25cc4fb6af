// What a real driver would punish with a crash or a wrong answer, perhaps only now and then.
#pragma once
#include <atomic>
#include <cstdio>

inline std::atomic<long> fault_count{0};

inline void fault(const char* what) {
    if (fault_count++ < 10) std::fprintf(stderr, "CUDA stand-in: %s\n", what);
}
