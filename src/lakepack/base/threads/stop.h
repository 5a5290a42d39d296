#pragma once

#include <atomic>

#include "lakepack/base/clock.h"

namespace lakepack {

/// Why a run should stop waiting, and how far it may drop its work. Thread-safe.
///
/// A swap that has begun to commit is always finished, since rows are doubled until it is.
class Stop {
 public:
  explicit Stop(Clock& clock) : clock_(clock) {}

  /// Safe in a signal handler.
  void Request() { requested_ = true; }
  bool requested() const { return requested_; }

  /// From then on, nothing is retried.
  void SetDeadline(Time deadline) { deadline_ = deadline; }
  /// For a writer, which publishes what it has accepted even when it is asked to stop.
  void KeepOutputs() { keeps_outputs_ = true; }
  /// Ends the waiting of the other requests to a server that has stopped answering.
  void NoteSilentServer() { silent_until_ = clock_.Now() + kOutage; }

  /// True if a request that failed is not tried again, and a lock is no longer waited for.
  bool ends_waiting() const;
  /// True if a request that has moved no byte for this long is abandoned.
  bool Abandons(Duration silence) const;
  /// Throws kStopped if an output that is not yet committing is to be dropped.
  void ThrowIfDroppingOutputs() const;

  /// While one lives, neither a request to stop nor the deadline ends any waiting.
  class Committing {
   public:
    explicit Committing(Stop& stop) : stop_(stop) { ++stop_.committing_; }
    Committing(const Committing&) = delete;
    Committing& operator=(const Committing&) = delete;
    ~Committing() { --stop_.committing_; }

   private:
    Stop& stop_;
  };

  /// For this long after a server was found silent, it is taken to be so still.
  static constexpr Duration kOutage = std::chrono::seconds(10);
  /// The least silence for which a request is abandoned.
  static constexpr Duration kShortSilence = std::chrono::milliseconds(900);

 private:
  Clock& clock_;
  std::atomic<bool> requested_ = false;
  std::atomic<bool> keeps_outputs_ = false;
  std::atomic<Time> deadline_ = Time::max();
  std::atomic<Time> silent_until_ = Time::min();
  std::atomic<int> committing_ = 0;
};

}  // namespace lakepack
