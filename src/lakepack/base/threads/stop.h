#pragma once

#include <atomic>
#include <utility>

#include "lakepack/base/clock.h"
#include "lakepack/base/names.h"

namespace lakepack {

/// Why a run ended with work left.
enum class StopCause : uint8_t { kNone, kMaxBytes, kMaxTime, kInterrupted, kStoreFailing };
inline constexpr auto kStopCauseNames =
    NameEnum<StopCause>("none", "max_bytes", "max_time", "interrupted", "store_failing");

/// The one way to stop a run: by a request, a deadline or a store that fails. Thread-safe.
///
/// A swap that has begun to commit is always finished, since rows are doubled until it is.
class Stop {
 public:
  /// It decides what a request to stop does. A run only moves down this list.
  enum class Stage : uint8_t {
    kReading,     ///< Every later request to a store fails.
    kTrying,      ///< The same, but the deadline ends its reading, as it would that of the real work.
    kChanging,    ///< Work that is not yet committing is dropped.
    kPublishing,  ///< A writer still publishes what it has accepted.
  };

  explicit Stop(Clock& clock) : clock_(clock) {}

  Stage stage() const { return stage_; }
  void Enter(Stage stage) { stage_ = std::max(stage, stage_.load()); }

  /// Safe in a signal handler.
  void Request() { requested_ = true; }
  bool requested() const { return requested_; }

  /// From then on, nothing is retried, and no more files are read for a change.
  void SetDeadline(Time deadline) { deadline_ = deadline; }

  /// The retries have run out, and would again for every other partition.
  void NoteFailingStore() { cause_ = StopCause::kStoreFailing; }

  /// Ends the waiting of the other requests to a server that has stopped answering.
  void NoteSilentServer() { silent_until_ = clock_.Now() + kOutage; }

  /// Once there is one, there always is.
  StopCause cause();

  /// True if no more files are to be read.
  bool ends_reading() { return cause() != StopCause::kNone; }

  /// True if not even what has been merged is to be committed.
  bool ends_work() { return cause() > StopCause::kMaxTime; }

  /// True if a request that failed is not tried again, and a lock is no longer waited for.
  bool ends_waiting() const;

  /// True if a request that has moved no byte for this long is abandoned.
  bool Abandons(Duration silence) const;

  /// Throws kFailed if a run that has only read is to stop.
  void ThrowIfCancelled() const;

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

  /// Runs share their connections, so while one lives it tells them whose request this thread is sending.
  class Sending {
   public:
    explicit Sending(const Stop& stop) : outer_(std::exchange(current_, &stop)) {}
    Sending(const Sending&) = delete;
    Sending& operator=(const Sending&) = delete;
    ~Sending() { current_ = outer_; }

    static bool Abandons(Duration silence) { return current_ != nullptr && current_->Abandons(silence); }

   private:
    static inline thread_local const Stop* current_ = nullptr;
    const Stop* const outer_;
  };

  /// For this long after a server was found silent, it is taken to be so still.
  static constexpr Duration kOutage = std::chrono::seconds(10);

  /// The least silence for which a request is abandoned.
  static constexpr Duration kShortSilence = std::chrono::milliseconds(900);

 private:
  bool drops_outputs() const { return requested_ && stage_ != Stage::kPublishing; }

  Clock& clock_;
  std::atomic<Stage> stage_ = Stage::kReading;
  std::atomic<bool> requested_ = false;
  std::atomic<StopCause> cause_ = StopCause::kNone;
  std::atomic<Time> deadline_ = Time::max();
  std::atomic<Time> silent_until_ = Time::min();
  std::atomic<int> committing_ = 0;
};

}  // namespace lakepack
