#pragma once

#include <condition_variable>
#include <mutex>

#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack {

/// Bounds the requests in flight and their rate, across stores. Thread-safe.
///
/// SlowDown halves the number allowed in flight, and successes raise it again by one for each round trip.
class Limiter {
 public:
  /// A `max_per_second` of 0 sets no rate.
  Limiter(Clock& clock, size_t max_in_flight, double max_per_second);

  /// Waits for a turn, then calls `send`.
  void Run(const std::function<void()>& send);

  size_t allowed_in_flight();

 private:
  uint64_t Enter();
  void Leave(uint64_t epoch, bool throttled);

  Clock& clock_;
  const double ceiling_;
  const Duration spacing_;
  std::mutex mutex_;
  std::condition_variable freed_;
  double allowed_;
  double in_flight_ = 0;
  uint64_t epoch_ = 0;  // Counts the halvings.
  Time next_start_;
};

class LimitedStore final : public StoreWrapper {
 public:
  LimitedStore(std::shared_ptr<ObjectStore> inner, Limiter& limiter)
      : StoreWrapper(std::move(inner)), limiter_(limiter) {}

 protected:
  void Around(Operation /*operation*/, const std::function<void()>& send) override { limiter_.Run(send); }

 private:
  Limiter& limiter_;
};

}  // namespace lakepack
