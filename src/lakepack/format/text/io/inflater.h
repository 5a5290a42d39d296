#pragma once

#include "lakepack/base/bytes/blob.h"
#include "lakepack/format/text/io/dialect.h"

namespace lakepack::txt {

/// By its first bytes.
Codec SniffCodec(const Blob& stored);

/// Gives the bytes of a file, through every member of its gzip, zstd or bzip2 if it begins as one.
class Inflater {
 public:
  Inflater(Blob stored, const Limits& limits);
  ~Inflater();

  Codec codec() const { return codec_; }
  bool at_end() const { return at_end_; }

  /// Appends `size` bytes, or all that are left. The first call may give a whole file of a few megabytes.
  /// Throws kBadInput if it is corrupt, cut off or over the limit.
  void Read(size_t size, Buffer& out);

  class Stream;

 private:
  bool TryWhole(Buffer& out);
  void ReadStream(size_t size, Buffer& out);

  const Blob stored_;
  const uint64_t freely_inflated_;
  const Codec codec_;
  std::unique_ptr<Stream> stream_;
  Buffer scratch_;
  std::string_view unread_;
  uint64_t taken_ = 0;  // From `stored_`.
  uint64_t given_ = 0;
  bool at_end_ = false;
};

}  // namespace lakepack::txt
