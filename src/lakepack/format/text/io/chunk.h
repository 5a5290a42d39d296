#pragma once

#include <cstdint>
#include <string_view>

#include "lakepack/base/text.h"

namespace lakepack::txt {

/// Some of a file's text. A few dozen bytes past its end may be read, as simdjson does.
struct Chunk {
  static constexpr size_t kPadding = 64;

  enum class Ends : uint8_t { kAnywhere, kRecord, kFile };

  std::string_view text;
  uint64_t first_line = 1;
  char line_end = '\n';
  Ends ends = Ends::kFile;
  bool continues_line = false;

  /// No record goes on past it.
  bool is_whole() const { return ends != Ends::kAnywhere; }

  uint64_t LineOf(const char* at) const;

  /// Throws kBadInput, with the number of the line that holds `at`.
  [[noreturn]] void Refuse(const char* at, std::string_view cause) const;
};

}  // namespace lakepack::txt
