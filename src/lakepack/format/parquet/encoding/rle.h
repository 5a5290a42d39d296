#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lakepack/base/bytes/buffer.h"

// Parquet's hybrid of run-length encoding and bit-packing. Levels are bytes, and indices are 32 bits.

namespace lakepack::pq {

/// Fills `out` with values of `width` bits. Throws kBadInput if they run out or do not fit.
void DecodeRle(std::string_view encoded, int width, std::span<uint8_t> out);
void DecodeRle(std::string_view encoded, int width, std::span<uint32_t> out);

/// True if `encoded` begins with one run of at least `count` levels of `value`.
bool BeginsWithRun(std::string_view encoded, uint8_t value, size_t count);

/// Every value must fit in `width` bits.
void EncodeRle(std::span<const uint8_t> values, int width, Buffer& out);
void EncodeRle(std::span<const uint32_t> values, int width, Buffer& out);

/// The levels of a version 1 page, behind their length. There are none if the greatest possible is 0.
void EncodeLevels(std::span<const uint8_t> levels, uint8_t most, Buffer& out);

inline std::span<const uint8_t> AsBytes(const Buffer& buffer) {
  return {reinterpret_cast<const uint8_t*>(buffer.data()), buffer.size()};
}

/// PLAIN booleans, which are bare bits.
void UnpackBooleans(std::string_view bits, std::span<uint8_t> out);
void PackBooleans(std::span<const uint8_t> values, Buffer& out);

}  // namespace lakepack::pq
