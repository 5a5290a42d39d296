#pragma once

#include <memory>

#include "lakepack/base/buffer.h"
#include "lakepack/format/text/chunk.h"

namespace lakepack::txt {

bool IsUtf8(std::string_view text);

/// Turns another encoding into UTF-8.
class Transcoder {
 public:
  explicit Transcoder(const char* from);

  /// Appends what it can, and returns the rest: a character that is cut short. Throws kBadInput.
  std::string_view Append(std::string_view bytes, Buffer& out);

 private:
  const char* from_;
  std::shared_ptr<void> state_;
};

/// Reads the parts of one file as UTF-8, or else as Windows-1252, which is how Excel saves CSV.
class LegacyDecoder {
 public:
  /// The result lives until the next call. Throws kBadInput if the file has both.
  Chunk Decode(const Chunk& chunk);

  bool met_windows_1252() const { return met_windows_1252_; }

 private:
  Buffer decoded_;
  bool met_utf8_ = false;
  bool met_windows_1252_ = false;
};

}  // namespace lakepack::txt
