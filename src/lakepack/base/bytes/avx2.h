#pragma once

#include <atomic>

// One build runs on any processor, and its hottest loops use AVX2 where there is some.

namespace lakepack {

#ifdef __x86_64__
#define LAKEPACK_AVX2 gnu::target("avx2,bmi,bmi2")

inline bool ProcessorHasAvx2() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}
#else
#define LAKEPACK_AVX2

inline bool ProcessorHasAvx2() { return false; }
#endif

/// Tests turn it off to reach the portable code, which gives the same results.
inline std::atomic<bool> use_avx2 = ProcessorHasAvx2();

/// Calls `loop`, of which the compiler makes a portable copy and one for AVX2, with all that it can inline.
template <typename Loop>
auto Vectorised(Loop loop) {
  const auto with_avx2 = [] [[LAKEPACK_AVX2, gnu::flatten]] (Loop inlined) { return inlined(); };
  return use_avx2.load(std::memory_order_relaxed) ? with_avx2(loop) : loop();
}

}  // namespace lakepack
