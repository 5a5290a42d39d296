#pragma once

#include <exception>
#include <iostream>
#include <optional>
#include <streambuf>

#include "lakepack/base/bytes/blob.h"

// The SDK speaks iostreams. These carry blobs in and out without holding a large one in memory.

namespace lakepack {

/// A seekable stream over a request's body.
class BlobStream final : private std::streambuf, public std::iostream {
 public:
  explicit BlobStream(Blob blob) : std::iostream(this), blob_(std::move(blob)) {}

 private:
  std::streambuf::int_type underflow() override;
  std::streampos seekoff(std::streamoff offset, seekdir from, openmode which) override;
  std::streampos seekpos(std::streampos position, openmode which) override;

  Blob blob_;
  Buffer scratch_;
  uint64_t next_ = 0;  // Where the bytes after the get area begin.
};

/// Receives a response's body. Its start can be read back, which is how the SDK parses an error.
class BodySink final : public std::streambuf {
 public:
  BodySink(const std::string& temp_dir, uint64_t expected_size) : writer_(temp_dir, expected_size) {}

  /// A stream would swallow a failure to write, such as a full disk, so it is thrown here.
  void ThrowIfFailed() const;

  Blob Finish() && { return std::move(writer_).Finish(); }

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override;
  int_type overflow(int_type byte) override;
  int_type underflow() override;
  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode which) override;

  BlobWriter writer_;
  std::string start_;
  std::exception_ptr failure_;
};

}  // namespace lakepack
