#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace lakepack {

/// The middle value, or the midpoint of the middle two. Zero for none.
template <typename T>
T Median(std::vector<T> values) {
  if (values.empty()) return T{};
  const auto middle = values.begin() + (values.size() / 2);
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

}  // namespace lakepack
