#include "lakepack/format/parquet/scan/sparse_file.h"

#include <arrow/buffer.h>

#include "lakepack/base/error.h"

namespace lakepack::pq {
namespace {

class BlobBuffer final : public arrow::Buffer {
 public:
  BlobBuffer(std::string_view bytes, Blob owner) : Buffer(bytes), owner_(std::move(owner)) {}

 private:
  Blob owner_;
};

class SparseFile final : public PositionalFile {
 public:
  explicit SparseFile(std::vector<Extent> extents) : extents_(std::move(extents)) {}

  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(End(extents_.back())); }

  using PositionalFile::ReadAt;

  // Most reads lie in one extent, and need no copy.
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override {
    const Extent* extent = Find(position);
    if (extent == nullptr || !extent->bytes.in_memory() ||
        static_cast<uint64_t>(size) > End(*extent) - position)
      return PositionalFile::ReadAt(position, size);
    lakepack::Buffer unused;
    return std::make_shared<BlobBuffer>(extent->bytes.View(position - extent->offset, size, unused),
                                        extent->bytes);
  }

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    for (int64_t done = 0; done < size;) {
      const Extent* extent = Find(position + done);
      if (extent == nullptr) return arrow::Status::IOError("a page lies outside its column");
      const uint64_t count = std::min<uint64_t>(size - done, End(*extent) - position - done);
      try {
        extent->bytes.Read(position + done - extent->offset, {static_cast<char*>(out) + done, count});
      } catch (const Error& error) {
        return arrow::Status::IOError(error.what());
      }
      done += static_cast<int64_t>(count);
    }
    return size;
  }

 private:
  static uint64_t End(const Extent& extent) { return extent.offset + extent.size; }

  const Extent* Find(uint64_t position) const {
    const auto found = std::ranges::upper_bound(extents_, position, {}, End);
    return found != extents_.end() && found->offset <= position ? &*found : nullptr;
  }

  const std::vector<Extent> extents_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> OpenExtents(std::vector<Extent> extents) {
  return std::make_shared<SparseFile>(std::move(extents));
}

}  // namespace lakepack::pq
