#include "lakepack/format/text/encoding.h"

#include <fmt/format.h>
#include <iconv.h>
#include <simdjson.h>

#include "lakepack/base/error.h"

namespace lakepack::txt {
namespace {

bool IsHigh(char c) { return (c & 0x80) != 0; }

// Runs of high bytes that are valid UTF-8 hardly ever come about by chance.
const char* FindHighRun(std::string_view text, bool valid) {
  for (const char* run = text.begin(); (run = std::find_if(run, text.end(), IsHigh)) != text.end();) {
    const char* const end = std::find_if_not(run, text.end(), IsHigh);
    if (IsUtf8({run, end}) == valid) return run;
    run = end;
  }
  return nullptr;
}

}  // namespace

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

Transcoder::Transcoder(const char* from) : from_(from) {
  iconv_t state = iconv_open("UTF-8", from);
  if (reinterpret_cast<intptr_t>(state) == -1) ThrowErrno("read text in", from);
  state_ = {state, iconv_close};
}

std::string_view Transcoder::Append(std::string_view bytes, Buffer& out) {
  if (bytes.empty()) return bytes;
  char* in = const_cast<char*>(bytes.data());
  size_t left = bytes.size();
  size_t room = 3 * left;
  char* to = out.Extend(room);
  if (iconv(state_.get(), &in, &left, &to, &room) == static_cast<size_t>(-1) && errno != EINVAL)
    ThrowBadInput(fmt::format("it is neither UTF-8 nor valid {}; convert it with iconv", from_));
  out.Truncate(out.size() - room);
  return {in, left};
}

Chunk LegacyDecoder::Decode(const Chunk& chunk) {
  const char* const utf8 = FindHighRun(chunk.text, true);
  const char* const other = IsUtf8(chunk.text) ? nullptr : FindHighRun(chunk.text, false);
  met_utf8_ |= utf8 != nullptr;
  met_windows_1252_ |= other != nullptr;
  if (met_utf8_ && met_windows_1252_)
    chunk.Refuse(other != nullptr ? other : utf8, "the file mixes UTF-8 with another encoding");
  if (other == nullptr) return chunk;
  decoded_.Clear();
  Transcoder("WINDOWS-1252").Append(chunk.text, decoded_);
  decoded_.Reserve(decoded_.size() + Chunk::kPadding);
  Chunk decoded = chunk;
  decoded.text = decoded_.view();
  return decoded;
}

}  // namespace lakepack::txt
