#pragma once

#include "lakepack/base/bytes/blob.h"
#include "lakepack/table/change.h"

namespace lakepack {

/// Writes a POSIX (pax) tar file to the temporary folder, which any tar can unpack.
class TarWriter {
 public:
  explicit TarWriter(const std::string& temp_dir);

  /// Notes in `source` where its bytes lie, and their checksum.
  void Add(const Blob& bytes, const Attributes& attributes, SourceFile& source);

  Blob Finish() &&;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace lakepack
