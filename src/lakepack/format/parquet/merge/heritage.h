#pragma once

#include "lakepack/format/parquet/read/input_file.h"

namespace lakepack::pq {

/// What an output takes over from its inputs beside their rows, where those reach it by way of scratch files.
struct Heritage {
  explicit Heritage(const Shape& shape)
      : keys(shape.keys),
        codecs(shape.columns.size(), kCodecForScratch),
        bloom_filters(shape.columns.size()) {}

  /// `as` is the shape in which the file's rows are written. The codecs are those of the lowest `number`.
  void Add(const InputFile& file, const Shape& as, uint64_t number);

  FooterKeys keys;
  std::vector<Codec> codecs;
  std::vector<bool> bloom_filters;
  uint64_t first_number = UINT64_MAX;
};

}  // namespace lakepack::pq
