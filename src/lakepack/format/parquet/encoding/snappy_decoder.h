#pragma once

#include <span>
#include <string_view>

namespace lakepack::pq {

/// Decodes a raw Snappy stream. Returns false unless it is valid and fills `out` exactly.
///
/// Decoding is the largest cost of a merge, and conda-forge's Snappy makes two calls for every few bytes.
/// Outputs are still verified with that library, so each decoder checks the other.
bool DecodeSnappy(std::string_view stream, std::span<char> out);

}  // namespace lakepack::pq
