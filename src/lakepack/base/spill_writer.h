#pragma once

#include "lakepack/base/blob.h"

namespace lakepack {

/// Builds a blob in memory, and moves it to a temporary file if it outgrows its allowance.
class SpillWriter {
 public:
  SpillWriter(std::string spool_dir, uint64_t most_in_memory)
      : spool_dir_(std::move(spool_dir)), room_(most_in_memory) {}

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
      const Blob so_far = std::exchange(out_, BlobWriter(spool_dir_)).Finish();
      so_far.ForEachPiece([&](std::string_view piece) { out_.Append(piece); });
    }
    out_.Append(bytes);
  }

  Blob Finish() && { return std::move(out_).Finish(); }

 private:
  std::string spool_dir_;
  uint64_t room_;
  BlobWriter out_;
};

}  // namespace lakepack
