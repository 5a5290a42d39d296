#pragma once

#include <functional>

#include "lakepack/base/bytes/blob.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack {

/// The bytes in order, inflated if they are compressed.
std::shared_ptr<arrow::io::InputStream> OpenInflated(const Blob& blob);

/// Visits each line of UTF-8 text, which may be gzipped, with its number from 1. It drops a byte order mark
/// and the line's ending. Throws kBadInput for UTF-16, and for a line of more than a mebibyte.
void ForEachLine(const Blob& text, const std::function<void(std::string_view line, uint64_t number)>& visit);

}  // namespace lakepack
