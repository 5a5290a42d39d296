#include "lakepack/format/parquet/merge/heritage.h"

namespace lakepack::pq {

void Heritage::Add(const InputFile& file, const Shape& as, uint64_t number) {
  if (file.is_scratch() || file.row_groups().empty()) return;
  keys.Intersect(as.keys);
  if (file.original() != nullptr) keys.IntersectBesideSchema(file.original()->shape()->keys);
  const std::vector<InputFile::Chunk>& chunks = file.row_groups().front().chunks;
  const bool is_first = number < first_number;
  first_number = std::min(first_number, number);
  if (is_first) std::ranges::fill(codecs, InheritedCodec(chunks.front().info.codec));
  // Columns may have been dropped, and others added after them.
  for (size_t own = 0, column = 0; own < chunks.size() && column < as.columns.size(); ++own) {
    if (file.shape()->columns[own].path != as.columns[column].path) continue;
    if (is_first) codecs[column] = InheritedCodec(chunks[own].info.codec);
    if (chunks[own].info.has_bloom_filter) bloom_filters[column] = true;
    ++column;
  }
}

}  // namespace lakepack::pq
