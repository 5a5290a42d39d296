#pragma once

// Private to this folder: it includes Arrow.

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/result.h>

#include "lakepack/base/bytes/blob.h"

namespace lakepack {

/// Arrow's default pool keeps memory of its own, which --memory could not account for.
inline arrow::MemoryPool* ArrowPool() { return arrow::system_memory_pool(); }

/// Throws kBadInput for a complaint about the bytes, and kFailed for a lack of memory.
void Check(const arrow::Status& status);

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

/// The base of files that are read only by position, as Arrow's readers of Parquet and ORC do.
class PositionalFile : public arrow::io::RandomAccessFile {
 public:
  using RandomAccessFile::ReadAt;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override;

  arrow::Result<int64_t> Read(int64_t /*size*/, void* /*out*/) final { return Unsupported(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t /*size*/) final { return Unsupported(); }
  arrow::Result<int64_t> Tell() const final { return Unsupported(); }
  arrow::Status Seek(int64_t /*position*/) final { return Unsupported(); }
  arrow::Status Close() final { return arrow::Status::OK(); }
  bool closed() const final { return false; }

 private:
  static arrow::Status Unsupported() { return arrow::Status::NotImplemented("sequential reads"); }
};

/// Thread-safe.
std::shared_ptr<arrow::io::RandomAccessFile> OpenBlob(Blob blob);

}  // namespace lakepack
