#pragma once

#include "lakepack/format/parquet/encoding/values.h"
#include "lakepack/format/parquet/types.h"

// The fallback for the delta and byte-stream-split encodings, through libparquet's typed codecs.

namespace lakepack::pq {

/// Decodes `count` values into `arena`. Throws kBadInput, also if they expand past `most_bytes`.
Values DecodeValues(const Column& column, Encoding encoding, std::string_view encoded, uint32_t count,
                    uint64_t most_bytes, Arena& arena);

void EncodeValues(const Column& column, Encoding encoding, const Values& values, Buffer& out);

}  // namespace lakepack::pq
