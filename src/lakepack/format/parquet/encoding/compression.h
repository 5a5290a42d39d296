#pragma once

#include <span>
#include <string_view>

#include "lakepack/base/bytes/buffer.h"
#include "lakepack/format/parquet/types.h"

namespace lakepack::pq {

/// Fills `out` exactly, or throws kBadInput.
void Decompress(Codec codec, std::string_view stored, std::span<char> out);

/// Appends `raw` as one stream: a single gzip member, or zstd or LZ4 frame. Some readers stop after one.
void Compress(Codec codec, std::string_view raw, Buffer& out);

// A Snappy stream is its raw length, then elements that refer only backwards. So the elements of several
// streams, one after another behind the sum of their lengths, are a valid stream too.

/// The elements of a valid stream.
std::string_view SnappyElements(std::string_view stream);

/// Compresses `raw`, and appends only the elements.
void AppendSnappyElements(std::string_view raw, Buffer& out);

}  // namespace lakepack::pq
