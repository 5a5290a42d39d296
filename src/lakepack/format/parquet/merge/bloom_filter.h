#pragma once

#include "lakepack/format/parquet/read/chunk_reader.h"

namespace lakepack::pq {

/// The largest filter that is built. More distinct values than it suits only make it less selective.
inline constexpr uint32_t kLargestBloomFilter = 8 << 20;

/// An encoded split-block Bloom filter, with its header, of all the values that `reader` yields.
Buffer BuildBloomFilter(ChunkReader& reader, uint64_t distinct_bound);

}  // namespace lakepack::pq
