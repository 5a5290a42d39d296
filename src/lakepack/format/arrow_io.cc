#include "lakepack/format/arrow_io.h"

#include <arrow/buffer.h>

#include "lakepack/base/error.h"

namespace lakepack {
namespace {

class BlobFile final : public PositionalFile {
 public:
  explicit BlobFile(Blob blob) : blob_(std::move(blob)) {}

  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(blob_.size()); }

  using PositionalFile::ReadAt;

  // It may be called on one of Arrow's threads, where nothing would catch an exception.
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    if (position < 0 || size < 0 || std::cmp_greater(position, blob_.size()))
      return arrow::Status::IOError("read outside the file");
    const size_t count = std::min<uint64_t>(size, blob_.size() - position);
    try {
      blob_.Read(position, {static_cast<char*>(out), count});
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
    return static_cast<int64_t>(count);
  }

 private:
  Blob blob_;
};

}  // namespace

void Check(const arrow::Status& status) {
  if (status.ok()) return;
  const std::string_view cause = status.message();
  if (status.IsOutOfMemory()) throw Error(ErrorKind::kFailed, "out of memory: " + status.message());
  ThrowBadInput(cause.substr(0, cause.find('\n')));
}

arrow::Result<std::shared_ptr<arrow::Buffer>> PositionalFile::ReadAt(int64_t position, int64_t size) {
  ARROW_ASSIGN_OR_RAISE(auto buffer,
                        arrow::AllocateResizableBuffer(std::min<int64_t>(size, *GetSize()), ArrowPool()));
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ReadAt(position, buffer->size(), buffer->mutable_data()));
  ARROW_RETURN_NOT_OK(buffer->Resize(count, false));
  return buffer;
}

std::shared_ptr<arrow::io::RandomAccessFile> OpenBlob(Blob blob) {
  return std::make_shared<BlobFile>(std::move(blob));
}

}  // namespace lakepack
