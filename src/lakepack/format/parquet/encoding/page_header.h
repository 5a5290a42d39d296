#pragma once

#include <optional>
#include <string_view>

#include "lakepack/base/bytes/buffer.h"
#include "lakepack/format/parquet/types.h"

namespace lakepack::pq {

/// A page's header, without its statistics: outputs keep those in the page index.
struct PageHeader {
  PageType type = PageType::kData;
  uint32_t raw_size = 0;
  uint32_t stored_size = 0;
  std::optional<uint32_t> crc;
  uint32_t entries = 0;
  Encoding encoding = Encoding::kPlain;

  // Version 1 only.
  Encoding definition_encoding = Encoding::kRle;
  Encoding repetition_encoding = Encoding::kRle;

  // Version 2 only. Its levels come first and are never compressed.
  uint32_t nulls = 0;
  uint32_t rows = 0;
  uint32_t definition_bytes = 0;
  uint32_t repetition_bytes = 0;
  bool values_compressed = true;

  uint64_t level_bytes() const { return uint64_t{definition_bytes} + repetition_bytes; }
};

/// Parses the header at the front of `bytes`, and removes it from them. Throws kBadInput.
PageHeader TakePageHeader(std::string_view& bytes);

void WritePageHeader(const PageHeader& header, Buffer& out);

}  // namespace lakepack::pq
