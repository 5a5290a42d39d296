#include "lakepack/base/threads/stop.h"

#include "lakepack/base/error.h"

namespace lakepack {

bool Stop::ends_waiting() const {
  const Time now = clock_.Now();
  return now < silent_until_.load() || (committing_ == 0 && (requested_ || now >= deadline_.load()));
}

// A run that still has outputs to publish gives a slow server longer.
bool Stop::Abandons(Duration silence) const {
  constexpr Duration kLongSilence = std::chrono::seconds(5);
  return silence >= (requested_ && !keeps_outputs_ ? kShortSilence : kLongSilence) && ends_waiting();
}

void Stop::ThrowIfDroppingOutputs() const {
  if (requested_ && !keeps_outputs_) throw Error(ErrorKind::kStopped, "stopped on request");
}

}  // namespace lakepack
