#include "lakepack/runtime/engine.h"

#include <sched.h>
#include <unistd.h>

#include "lakepack/base/error.h"
#include "lakepack/store/s3/s3_store.h"

namespace lakepack {
namespace {

// An account's calls are throttled together, and live queries share them.
constexpr size_t kMostCallsToGlue = 8;

// Each thread has a codec's context and an allocator's cache, so memory bounds them too.
size_t ThreadsFor(const EngineSettings& settings) {
  cpu_set_t cores;
  const size_t available = ::sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min<size_t>(settings.threads.value_or(available), settings.memory / (16 * kMiB));
}

MemoryPlan PlanMemory(uint64_t total) {
  Require(total >= MemoryPlan::kLeast, "--memory must be at least " + FormatSize(MemoryPlan::kLeast));
  return {total};
}

// Keys that a catalog vends are for one table and one run, so such a connection is not shared.
template <typename Connection>
Connection Share(std::map<std::string, Connection>& open, const std::string& name, const AwsSettings& aws,
                 auto connect) {
  if (aws.vended_keys) return connect();
  Connection& connection = open[name + '\0' + aws.Identity()];
  if (!connection) connection = connect();
  return connection;
}

}  // namespace

Engine::Engine(const EngineSettings& settings, Surroundings surroundings)
    : surroundings_(std::move(surroundings)),
      memory_(PlanMemory(settings.memory)),
      pages_(memory_.pages()),
      partitions_(memory_.partitions(), MemoryPlan::kLeastForPartitions),
      limiter_(clock(), memory_.connections(), settings.max_requests_per_second),
      glue_limiter_(clock(), kMostCallsToGlue, 0),
      cpu_(ThreadsFor(settings)),
      requests_(cpu_.max_threads() == 0 ? 0 : memory_.connections()) {}

std::shared_ptr<Engine> Engine::Shared(const EngineSettings& settings) {
  static std::mutex mutex;
  // A process that was forked has none of its parent's threads.
  static std::map<std::pair<pid_t, EngineSettings>, std::weak_ptr<Engine>> engines;
  const std::scoped_lock lock(mutex);
  std::erase_if(engines, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Engine>& known = engines[{::getpid(), settings}];
  std::shared_ptr<Engine> engine = known.lock();
  if (!engine) known = engine = std::make_shared<Engine>(settings);
  return engine;
}

std::shared_ptr<ObjectStore> Engine::Connect(const Uri& uri, const AwsSettings& aws) {
  if (surroundings_.open_store) return surroundings_.open_store(uri);
  const std::scoped_lock lock(mutex_);
  switch (uri.scheme) {
    case Scheme::kFile:
      break;
    case Scheme::kS3:
      return Share(stores_, uri.UriOf(""), aws,
                   [&] { return OpenS3Store(uri.bucket, aws, memory_.connections()); });
  }
  return nullptr;
}

GlueService Engine::ConnectToGlue(const AwsSettings& aws) {
  if (surroundings_.glue) return surroundings_.glue;
  const std::scoped_lock lock(mutex_);
  return Share(catalogs_, "", aws, [&] { return OpenGlue(aws, kMostCallsToGlue); });
}

}  // namespace lakepack
