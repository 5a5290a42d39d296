#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lakepack/base/bytes/arena.h"

namespace lakepack::pq {

/// A view of values in PLAIN form, except that a boolean takes a whole byte.
struct Values {
  const char* data = nullptr;
  /// For byte arrays: where each one's 4-byte length lies, and then the end.
  const uint32_t* offsets = nullptr;
  uint32_t count = 0;
  uint32_t width = 0;  ///< 0 for byte arrays.

  /// One value, without a byte array's length.
  std::string_view operator[](size_t i) const {
    if (width != 0) return {data + (i * width), width};
    return {data + offsets[i] + 4, data + offsets[i + 1]};
  }

  /// All the values, as they are stored.
  std::string_view plain() const {
    if (width != 0) return {data, size_t{count} * width};
    return {data + offsets[0], data + offsets[count]};
  }

  Values Slice(size_t first, size_t size) const {
    if (width != 0) return {data + (first * width), nullptr, static_cast<uint32_t>(size), width};
    return {data, offsets + first, static_cast<uint32_t>(size), 0};
  }
};

/// Finds `count` values at the front of `plain`. Throws kBadInput if they are not all there.
Values ParsePlain(std::string_view plain, uint32_t count, uint32_t width, Arena& arena);

/// Copies `dictionary[i]` for each of `indices` into `arena`.
Values Gather(const Values& dictionary, std::span<const uint32_t> indices, Arena& arena);

/// The size in PLAIN form of `dictionary[i]` for each of `indices`.
uint64_t GatheredSize(const Values& dictionary, std::span<const uint32_t> indices);

}  // namespace lakepack::pq
