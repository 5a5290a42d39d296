#pragma once

#include <atomic>
#include <functional>

#include "lakepack/base/clock.h"
#include "lakepack/base/random.h"

namespace lakepack {

/// Repeats the requests to one server that fail transiently, with exponential backoff and full jitter.
/// Thread-safe.
class Retrier {
 public:
  Retrier(Clock& clock, Random& random) : clock_(clock), random_(random) {}

  void Run(const std::function<void()>& send);

 private:
  Clock& clock_;
  Random& random_;
  std::atomic<bool> has_answered_ = false;
};

}  // namespace lakepack
