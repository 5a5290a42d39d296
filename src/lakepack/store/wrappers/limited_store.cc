#include "lakepack/store/wrappers/limited_store.h"

#include <algorithm>

#include "lakepack/base/error.h"

namespace lakepack {
namespace {

// Below this, others are the cause of the throttling, and the retries' pauses are relief enough.
constexpr double kFewestInFlight = 4;

}  // namespace

Limiter::Limiter(Clock& clock, size_t max_in_flight, double max_per_second)
    : clock_(clock),
      ceiling_(static_cast<double>(std::max<size_t>(max_in_flight, 1))),
      spacing_(max_per_second > 0 ? static_cast<int64_t>(1e9 / max_per_second) : 0),
      allowed_(ceiling_) {}

void Limiter::Run(const std::function<void()>& send) {
  const uint64_t epoch = Enter();
  try {
    send();
  } catch (const Error& error) {
    Leave(epoch, error.kind() == ErrorKind::kThrottled);
    throw;
  } catch (...) {
    Leave(epoch, false);
    throw;
  }
  Leave(epoch, false);
}

size_t Limiter::allowed_in_flight() {
  const std::scoped_lock lock(mutex_);
  return static_cast<size_t>(allowed_);
}

uint64_t Limiter::Enter() {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [&] { return in_flight_ + 1 <= allowed_; });
  ++in_flight_;
  const uint64_t epoch = epoch_;
  if (spacing_ > Duration::zero()) {
    const Time now = clock_.Now();
    const Time start = std::max(now, next_start_);
    next_start_ = start + spacing_;
    lock.unlock();
    clock_.Sleep(start - now);
  }
  return epoch;
}

void Limiter::Leave(uint64_t epoch, bool throttled) {
  const std::scoped_lock lock(mutex_);
  --in_flight_;
  if (!throttled) {
    allowed_ = std::min(ceiling_, allowed_ + (1 / allowed_));
  } else if (epoch == epoch_) {  // Requests sent before the last halving say nothing about the new level.
    allowed_ = std::max(std::min(kFewestInFlight, ceiling_), allowed_ / 2);
    ++epoch_;
  }
  // One waiter for the slot that was freed, and one for a slot that may have been added.
  freed_.notify_one();
  if (in_flight_ + 2 <= allowed_) freed_.notify_one();
}

}  // namespace lakepack
