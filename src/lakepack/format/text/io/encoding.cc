#include "lakepack/format/text/io/encoding.h"

#include <fmt/format.h>
#include <iconv.h>
#include <simdjson.h>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack::txt {

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

void RequireUtf8(const Chunk& chunk) {
  if (IsUtf8(chunk.text)) return;
  for (const std::string_view line : Split(chunk.text, chunk.line_end)) {
    if (!IsUtf8(line)) chunk.Refuse(line.data(), std::string(kNotUtf8));
  }
}

std::string ParseEncoding(const std::string& name) {
  // A suffix such as //IGNORE would have iconv drop or change characters.
  Require(!name.empty() && !name.contains('/'), fmt::format("'{}' is not the name of an encoding", name));
  if (IsOneOf(Lowercase(name), {"utf-8", "utf8"})) return {};
  const Transcoder known(name);
  return name;
}

bool ExtendsAscii(const std::string& encoding) {
  constexpr std::string_view kSyntax = "\",\r\n";
  Buffer decoded;
  try {
    Transcoder(encoding).Append(kSyntax, /*are_last=*/true, decoded);
  } catch (const Error&) {
    return false;
  }
  return decoded.view() == kSyntax;
}

Transcoder::Transcoder(std::string from) : from_(std::move(from)) {
  iconv_t state = iconv_open("UTF-8", from_.c_str());
  Require(reinterpret_cast<intptr_t>(state) != -1,
          fmt::format("'{}' is not an encoding that iconv knows", from_));
  state_ = {state, iconv_close};
}

void Transcoder::Append(std::string_view bytes, bool are_last, Buffer& out) {
  pending_ += bytes;
  char* in = pending_.data();
  size_t left = pending_.size();
  size_t room = (4 * left) + 16;
  char* to = out.Extend(room);
  const bool failed =
      iconv(state_.get(), &in, &left, &to, &room) == static_cast<size_t>(-1) && errno != EINVAL;
  // Some encodings hold a letter back, in case an accent follows.
  if (are_last) iconv(state_.get(), nullptr, nullptr, &to, &room);
  out.Truncate(out.size() - room);
  if (failed) ThrowBadInput(fmt::format("it is not valid {}; check --encoding", from_));
  if (are_last && left > 0) ThrowBadInput(fmt::format("it is cut off: it ends inside a {} character", from_));
  pending_.erase(0, pending_.size() - left);
}

}  // namespace lakepack::txt
