#pragma once

#include <atomic>
#include <map>

#include "lakepack/runtime/memory_plan.h"
#include "lakepack/store/s3/s3_store.h"
#include "lakepack/store/wrappers/limited_store.h"
#include "lakepack/store/wrappers/metered_store.h"
#include "lakepack/store/wrappers/retrying_store.h"
#include "lakepack/store/wrappers/traced_store.h"
#include "lakepack/table/table.h"

namespace lakepack {

/// What every command may use.
struct SessionSettings {
  AwsSettings aws;
  uint64_t memory = kGiB;
  std::optional<size_t> threads;  ///< By default, one for each core. With 0, all work is done by the caller.
  double max_requests_per_second = 0;  ///< 0 for no limit.
  std::string spool_dir;               ///< By default, beside a local table, or else in $TMPDIR.
  std::optional<Uri> state;
  bool single_writer = false;
  Tracer trace;
  std::string run_id;  ///< By default, a new one. Processes that share one make a single run, for `undo`.
};

/// What tests put in place of the real world.
struct Surroundings {
  Clock* clock = &SystemClock();
  std::optional<uint64_t> seed;
  std::function<std::shared_ptr<ObjectStore>(const Uri&)> open_store;
  GlueService glue;
};

/// One run of a command: its id, threads, stores and count of requests. Thread-safe.
class Session {
 public:
  /// Throws kUsage.
  explicit Session(SessionSettings settings, Surroundings surroundings = {});

  const SessionSettings& settings() const { return settings_; }
  const MemoryPlan& memory() const { return memory_; }
  Runtime& runtime() { return runtime_; }
  const TableContext& tables() const { return tables_; }
  Duration elapsed() const { return runtime_.clock.Now() - started_; }
  RequestCounts requests() const { return meter_.counts(); }

  /// The spool for a partition, given the place that its transaction suggests.
  std::string SpoolDir(const std::string& nearby) const;

  /// Asks the run to finish the swaps that are committing, and to drop its other work. Safe in a signal
  /// handler.
  void RequestStop() { stop_.Request(); }
  bool stop_requested() const { return stop_.requested(); }

  /// Makes every later request fail. It is for runs that only read: a swap would be left for recovery.
  void Cancel() { cancelled_ = true; }
  void ThrowIfCancelled() const;

 private:
  ObjectStore& StoreOf(const Uri& uri);
  AwsSettings WatchedAws() const;
  GlueReply CallGlue(std::string_view operation, const std::string& request);

  const SessionSettings settings_;
  const Surroundings surroundings_;
  const MemoryPlan memory_;
  const Time started_;
  Random random_;
  Stop stop_;
  Meter meter_;
  Limiter limiter_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<ObjectStore>> stores_;
  GlueService glue_;
  Limiter glue_limiter_;
  Retrier glue_retrier_;
  ThreadPool cpu_;
  ThreadPool requests_;
  Runtime runtime_;
  const TableContext tables_;

  std::atomic<bool> cancelled_ = false;
};

}  // namespace lakepack
