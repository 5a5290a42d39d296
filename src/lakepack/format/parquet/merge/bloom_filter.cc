#include "lakepack/format/parquet/merge/bloom_filter.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>

#include "lakepack/format/parquet/arrow_bridge.h"

namespace lakepack::pq {

Buffer BuildBloomFilter(ChunkReader& reader, uint64_t distinct_bound) {
  constexpr double kFalsePositiveRate = 0.01;
  parquet::BlockSplitBloomFilter filter(ArrowPool());
  filter.Init(std::min(kLargestBloomFilter, parquet::BlockSplitBloomFilter::OptimalNumOfBytes(
                                                distinct_bound, kFalsePositiveRate)));
  // Every type is hashed as its PLAIN bytes, without a length.
  const auto insert = [&](const Values& values) {
    for (size_t i = 0; i < values.count; ++i) filter.InsertHash(filter.Hash(values[i]));
  };
  while (const std::optional<Page> page = reader.Next()) {
    if (!page->uses_dictionary) insert(page->values);
  }
  insert(reader.dictionary());

  PARQUET_ASSIGN_OR_THROW(const auto stream,
                          arrow::io::BufferOutputStream::Create(filter.GetBitsetSize() + 64, ArrowPool()));
  filter.WriteTo(stream.get());
  PARQUET_ASSIGN_OR_THROW(const auto encoded, stream->Finish());
  return Buffer(std::string_view(*encoded));
}

}  // namespace lakepack::pq
