#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "lakepack/base/clock.h"

namespace lakepack {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

/// Reads "256MiB", "1.5GB" or a bare number of bytes. Throws kUsage.
uint64_t ParseSize(std::string_view text);

/// Reads "15m", "7d" or "1h30m". Only zero may come without a unit. Throws kUsage.
Duration ParseDuration(std::string_view text);

// As those two read them, in the largest unit that is exact.
std::string SizeAsFlag(uint64_t bytes);
std::string DurationAsFlag(Duration duration);

std::string FormatSize(uint64_t bytes);
std::string FormatDuration(Duration duration);

/// As in 41,822.
std::string FormatCount(uint64_t count);

/// As in "1 file" and "2,000 files".
std::string Counted(uint64_t count, std::string_view noun);

/// Cents for large sums, and two significant digits for the tiny ones that requests cost.
std::string FormatDollars(double dollars);

constexpr uint64_t CeilDiv(uint64_t dividend, uint64_t divisor) {
  return (dividend / divisor) + (dividend % divisor != 0 ? 1 : 0);
}

/// The middle value, or the midpoint of the middle two. Zero for none.
template <typename T>
T Median(std::vector<T> values) {
  if (values.empty()) return T{};
  const auto middle = values.begin() + (values.size() / 2);
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

}  // namespace lakepack
