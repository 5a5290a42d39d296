#pragma once

#include <atomic>
#include <optional>

#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/runtime/run.h"

namespace lakepack::cli {

/// A bar with the rate and the time left, on stderr if that is a terminal. It is wiped at the end.
class ProgressBar final : public Observer {
 public:
  /// It observes the run while it lives. With no `total`, it only counts.
  ProgressBar(Run& run, const std::optional<FileTotals>& total);
  ~ProgressBar() override;

  void OnProgress(const FileTotals& done) override {
    files_ += done.files;
    bytes_ += done.bytes;
  }

 private:
  void Draw() const;

  Run& run_;
  const std::optional<FileTotals> total_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> files_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
  std::optional<Ticker> ticker_;
};

}  // namespace lakepack::cli
