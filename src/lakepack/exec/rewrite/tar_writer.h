#pragma once

#include "lakepack/base/bytes/blob.h"
#include "lakepack/model/snapshot.h"
#include "lakepack/table/change.h"

namespace lakepack {

/// Writes a POSIX (pax) tar file to the spool, which any tar can unpack.
class TarWriter {
 public:
  explicit TarWriter(const std::string& spool_dir) : out_(spool_dir) {}

  /// Notes in `source` where its bytes lie, and their checksum.
  void Add(const Blob& bytes, const Attributes& attributes, SourceFile& source);

  Blob Finish() &&;

 private:
  void AppendHeader(std::string_view name, uint64_t size, Time modified, uint32_t mode, char type);
  void Pad();

  BlobWriter out_;
};

}  // namespace lakepack
