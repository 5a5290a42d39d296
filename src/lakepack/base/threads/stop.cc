#include "lakepack/base/threads/stop.h"

#include "lakepack/base/error.h"

namespace lakepack {

StopCause Stop::cause() {
  if (stage_ == Stage::kPublishing) return StopCause::kNone;
  if (requested_) return StopCause::kInterrupted;
  // The clock may be set back.
  if (StopCause none = StopCause::kNone;
      stage_ != Stage::kReading && deadline_.load() != Time::max() && clock_.Now() >= deadline_.load())
    cause_.compare_exchange_strong(none, StopCause::kMaxTime);
  return cause_;
}

bool Stop::ends_waiting() const {
  const Time now = clock_.Now();
  return now < silent_until_.load() || (committing_ == 0 && (requested_ || now >= deadline_.load()));
}

// A run that still has outputs to publish gives a slow server longer.
bool Stop::Abandons(Duration silence) const {
  constexpr Duration kLongSilence = std::chrono::seconds(5);
  return silence >= (drops_outputs() ? kShortSilence : kLongSilence) && ends_waiting();
}

void Stop::ThrowIfCancelled() const {
  if (requested_ && stage_ < Stage::kChanging) throw Error(ErrorKind::kFailed, "stopped on request");
}

void Stop::ThrowIfDroppingOutputs() const {
  if (drops_outputs()) throw Error(ErrorKind::kStopped, "stopped on request");
}

}  // namespace lakepack
