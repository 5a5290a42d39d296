#pragma once

#include <mutex>

#include "lakepack/base/bytes/blob.h"

namespace lakepack::pq {

/// Holds the finished pages of open row groups: in memory up to an allowance, and past it in a temporary
/// file. So the size of a row group does not depend on --memory. Thread-safe.
class PageSpill {
 public:
  PageSpill(uint64_t allowance, std::string spool_dir)
      : allowance_(allowance), spool_dir_(std::move(spool_dir)) {}

  /// Keeps a copy of `header` and then `body`.
  Blob Keep(std::string_view header, std::string_view body);

  /// Tells that a kept page is no longer needed.
  void Release(Blob page);

 private:
  const uint64_t allowance_;
  const std::string spool_dir_;
  std::mutex mutex_;
  uint64_t in_memory_ = 0;
  std::shared_ptr<File> file_;
  uint64_t file_size_ = 0;
};

}  // namespace lakepack::pq
