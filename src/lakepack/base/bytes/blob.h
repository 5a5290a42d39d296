#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "lakepack/base/bytes/buffer.h"
#include "lakepack/base/bytes/file.h"

namespace lakepack {

/// Immutable bytes, in memory or in a range of a file. Copies share them. Thread-safe.
class Blob {
 public:
  Blob() = default;
  explicit Blob(Buffer bytes);
  explicit Blob(std::string_view bytes) : Blob(Buffer(bytes)) {}
  Blob(std::shared_ptr<const File> file, uint64_t size) : file_(std::move(file)), size_(size) {}

  uint64_t size() const { return size_; }
  bool in_memory() const { return file_ == nullptr; }

  /// The file, if this is exactly all of one.
  const File* whole_file() const;

  /// A range, which must lie inside the blob. It is read into `scratch` unless it is in memory already.
  std::string_view View(uint64_t offset, size_t size, Buffer& scratch) const;

  /// Copies the range that begins at `offset` into `out`.
  void Read(uint64_t offset, std::span<char> out) const;

  Blob Slice(uint64_t offset, uint64_t size) const;

  /// Visits all the bytes in order, a bounded piece at a time.
  void ForEachPiece(const std::function<void(std::string_view)>& visit) const;

  void WriteTo(const File& file, uint64_t offset) const;
  uint32_t Crc32() const;
  std::string ToString() const;

 private:
  std::shared_ptr<const Buffer> memory_;
  std::shared_ptr<const File> file_;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
};

/// Builds a blob by appending: in memory, or in a temporary file if a folder is named.
class BlobWriter {
 public:
  explicit BlobWriter(const std::string& temp_dir = {}, size_t expected_size = 0);

  uint64_t size() const { return written_ + buffer_.size(); }
  void Append(std::string_view bytes);
  Blob Finish() &&;

 private:
  void Flush();

  std::shared_ptr<File> file_;
  uint64_t written_ = 0;
  Buffer buffer_;
};

/// Builds a blob in memory, and moves it to a temporary file if it outgrows its allowance.
class SpillWriter {
 public:
  SpillWriter(std::string temp_dir, uint64_t most_in_memory)
      : temp_dir_(std::move(temp_dir)), room_(most_in_memory) {}

  /// One that never moves.
  static SpillWriter InMemory(size_t expected_size) {
    SpillWriter writer({}, UINT64_MAX);
    writer.out_ = BlobWriter({}, expected_size);
    return writer;
  }

  uint64_t size() const { return out_.size(); }

  void Append(std::string_view bytes) {
    if (size() + bytes.size() > room_) {
      room_ = UINT64_MAX;
      const Blob so_far = std::exchange(out_, BlobWriter(temp_dir_)).Finish();
      so_far.ForEachPiece([&](std::string_view piece) { out_.Append(piece); });
    }
    out_.Append(bytes);
  }

  Blob Finish() && { return std::move(out_).Finish(); }

 private:
  std::string temp_dir_;
  uint64_t room_;
  BlobWriter out_;
};

}  // namespace lakepack
