#pragma once

#include "lakepack/exec/text_input.h"
#include "lakepack/format/text/io/encoding.h"
#include "lakepack/format/text/sniffer.h"

namespace lakepack {

/// Bytes that may be slow to come.
class Pipe {
 public:
  /// It borrows the descriptor. `while_idle` is called several times a second during a wait, and may throw.
  /// With an `encoding`, it gives UTF-8.
  Pipe(int descriptor, std::string name, std::function<void()> while_idle, const std::string& encoding = {})
      : descriptor_(descriptor), name_(std::move(name)), while_idle_(std::move(while_idle)) {
    if (!encoding.empty()) transcoder_.emplace(encoding);
  }

  /// Waits for some more bytes, or the end, and then takes all that are ready, up to about `most` unread.
  void Await(size_t most);
  /// True if more bytes, or the end, come within a moment.
  bool IsBusy() const { return IsReady(kMoment); }

  std::string_view unread() const { return buffer_.view().substr(next_); }
  void Consume(size_t size) { next_ += size; }
  bool ended() const { return ended_; }

  /// Fills `out`, unless the bytes end. Returns how many it got.
  size_t Read(std::span<char> out);

 private:
  static constexpr int kMoment = 200;

  bool IsReady(int milliseconds) const;

  const int descriptor_;
  const std::string name_;
  const std::function<void()> while_idle_;
  std::optional<txt::Transcoder> transcoder_;
  Buffer buffer_;
  size_t next_ = 0;
  bool ended_ = false;
};

using ChunkVisitor = std::function<void(const txt::Dialect&, const txt::Chunk&)>;

/// Visits the whole records of JSON lines or CSV as they come, up to about `most` bytes at a time. Throws
/// kBadInput for anything else.
void ForEachChunk(Pipe& pipe, txt::NameHint hint, const TextReading& text, size_t most,
                  const ChunkVisitor& visit);

/// The same for a file, which may be compressed, or hold JSON in any layout.
void ForEachChunk(const Blob& file, txt::NameHint hint, const TextReading& text, size_t most,
                  const ChunkVisitor& visit);

}  // namespace lakepack
