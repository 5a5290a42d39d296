#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "lakepack/base/bytes/buffer.h"

namespace lakepack {

/// Hands out uninitialised arrays that stay in place until Reset or destruction. Not thread-safe.
class Arena {
 public:
  Arena() = default;

  /// `block_size` is the least that is asked of the allocator at a time.
  explicit Arena(size_t block_size) : block_size_(block_size) {}

  template <typename T>
  std::span<T> Allocate(size_t count) {
    const size_t bytes = ((count * sizeof(T)) + 7) & ~size_t{7};
    if (block_.capacity() - block_.size() < bytes) StartBlock(bytes);
    return {reinterpret_cast<T*>(block_.Extend(bytes)), count};
  }

  /// Ends the life of every array. Memory is kept, as one block, so that steady use allocates nothing.
  void Reset() {
    if (!full_blocks_.empty()) {
      const size_t total = memory();
      *this = Arena(block_size_);
      block_.Reserve(total);
    }
    block_.Clear();
  }

  /// What has been handed out, and what was passed over at the ends of blocks.
  size_t used() const { return full_bytes_ + block_.size(); }
  size_t memory() const { return full_bytes_ + block_.capacity(); }

 private:
  void StartBlock(size_t bytes) {
    if (block_.empty()) {
      block_ = Buffer();
    } else {
      full_bytes_ += block_.capacity();
      full_blocks_.push_back(std::move(block_));
    }
    block_.Reserve(full_blocks_.empty() ? std::max(bytes, block_size_) : bytes);
  }

  size_t block_size_ = 0;
  Buffer block_;
  std::vector<Buffer> full_blocks_;
  size_t full_bytes_ = 0;
};

}  // namespace lakepack
