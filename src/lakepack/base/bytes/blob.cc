#include "lakepack/base/bytes/blob.h"

#include "lakepack/base/bytes/checksum.h"
#include "lakepack/base/units.h"

namespace lakepack {
namespace {

constexpr uint64_t kPieceSize = 256 * kKiB;

}  // namespace

Blob::Blob(Buffer bytes)
    : memory_(std::make_shared<const Buffer>(std::move(bytes))), size_(memory_->size()) {}

const File* Blob::whole_file() const {
  return file_ && offset_ == 0 && std::cmp_equal(file_->Stat().st_size, size_) ? file_.get() : nullptr;
}

std::string_view Blob::View(uint64_t offset, size_t size, Buffer& scratch) const {
  if (size == 0) return {};
  if (memory_) return {memory_->data() + offset_ + offset, size};
  scratch.Clear();
  file_->ReadAt(offset_ + offset, {scratch.Extend(size), size});
  return scratch.view();
}

void Blob::Read(uint64_t offset, std::span<char> out) const {
  if (file_) {
    file_->ReadAt(offset_ + offset, out);
  } else if (!out.empty()) {
    std::memcpy(out.data(), memory_->data() + offset_ + offset, out.size());
  }
}

Blob Blob::Slice(uint64_t offset, uint64_t size) const {
  Blob slice = *this;
  slice.offset_ += offset;
  slice.size_ = size;
  return slice;
}

void Blob::ForEachPiece(const std::function<void(std::string_view)>& visit) const {
  Buffer scratch;
  for (uint64_t offset = 0; offset < size_; offset += kPieceSize) {
    visit(View(offset, std::min(kPieceSize, size_ - offset), scratch));
  }
}

void Blob::WriteTo(const File& file, uint64_t offset) const {
  ForEachPiece([&](std::string_view piece) {
    file.WriteAt(offset, piece);
    offset += piece.size();
  });
}

uint32_t Blob::Crc32() const {
  uint32_t crc = 0;
  ForEachPiece([&](std::string_view piece) { crc = lakepack::Crc32(piece, crc); });
  return crc;
}

std::string Blob::ToString() const {
  Buffer scratch;
  return std::string(View(0, size_, scratch));
}

BlobWriter::BlobWriter(const std::string& temp_dir, size_t expected_size) {
  if (temp_dir.empty()) {
    buffer_.Reserve(expected_size);
  } else {
    file_ = File::Temporary(temp_dir);
  }
}

void BlobWriter::Append(std::string_view bytes) {
  buffer_.Append(bytes);
  if (file_ && buffer_.size() >= kPieceSize) Flush();
}

Blob BlobWriter::Finish() && {
  if (!file_) return Blob(std::move(buffer_));
  Flush();
  return {std::move(file_), written_};
}

void BlobWriter::Flush() {
  file_->WriteAt(written_, buffer_.view());
  written_ += buffer_.size();
  buffer_.Clear();
}

}  // namespace lakepack
