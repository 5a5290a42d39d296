#pragma once

#include <memory>
#include <string>

#include "lakepack/base/bytes/buffer.h"
#include "lakepack/format/text/io/chunk.h"

namespace lakepack::txt {

bool IsUtf8(std::string_view text);

/// Why text that is not UTF-8 is refused.
inline constexpr std::string_view kNotUtf8 =
    "it is not UTF-8; name its encoding with --encoding, as in windows-1252 or utf-16";

/// Throws kBadInput, naming the line, unless it is UTF-8.
void RequireUtf8(const Chunk& chunk);

/// Reads the value of --encoding, which is a name that iconv knows. UTF-8 gives the empty name. Throws
/// kUsage.
std::string ParseEncoding(const std::string& name);

/// True if it spells quotes, commas and line ends as ASCII does, so that records can be told without
/// decoding.
bool ExtendsAscii(const std::string& encoding);

/// Turns a stream in another encoding into UTF-8.
class Transcoder {
 public:
  /// Throws kUsage.
  explicit Transcoder(std::string from);

  /// Keeps a character that is cut short for the next call, unless these `are_last`. Throws kBadInput.
  void Append(std::string_view bytes, bool are_last, Buffer& out);

 private:
  std::string from_;
  std::shared_ptr<void> state_;
  std::string pending_;
};

}  // namespace lakepack::txt
