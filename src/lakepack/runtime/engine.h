#pragma once

#include <map>

#include "lakepack/base/threads/memory_budget.h"
#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/model/uri.h"
#include "lakepack/runtime/memory_plan.h"
#include "lakepack/store/aws/glue_service.h"
#include "lakepack/store/wrappers/limited_store.h"

namespace lakepack {

struct EngineSettings {
  uint64_t memory = kGiB;
  std::optional<size_t> threads;  ///< By default, one for each core. With 0, all work is done by the caller.
  double max_requests_per_second = 0;  ///< 0 for no limit.

  auto operator<=>(const EngineSettings&) const = default;
};

/// What tests put in place of the real world.
struct Surroundings {
  Clock* clock = &SystemClock();
  std::function<std::shared_ptr<ObjectStore>(const Uri&)> open_store;
  GlueService glue;
};

/// What any number of runs share: the threads, the memory budget, the limits on requests and the connections.
/// Thread-safe.
class Engine {
 public:
  /// Throws kUsage.
  explicit Engine(const EngineSettings& settings, Surroundings surroundings = {});

  /// The one of this process that has these settings. It lives for as long as someone holds it.
  static std::shared_ptr<Engine> Shared(const EngineSettings& settings);

  const MemoryPlan& memory() const { return memory_; }
  Clock& clock() const { return *surroundings_.clock; }

 private:
  friend class Run;

  // Runs that reach a bucket with the same settings and environment get the same connections. Null for a
  // local folder.
  std::shared_ptr<ObjectStore> Connect(const Uri& uri, const AwsSettings& aws);
  GlueService ConnectToGlue(const AwsSettings& aws);

  const Surroundings surroundings_;
  const MemoryPlan memory_;
  MemoryBudget pages_;
  MemoryBudget partitions_;
  Limiter limiter_;
  Limiter glue_limiter_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<ObjectStore>> stores_;
  std::map<std::string, GlueService> catalogs_;
  ThreadPool cpu_;
  ThreadPool requests_;
};

}  // namespace lakepack
