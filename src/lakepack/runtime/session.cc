#include "lakepack/runtime/session.h"

#include <sched.h>

#include <cstdlib>
#include <filesystem>

#include "lakepack/base/error.h"
#include "lakepack/store/local/local_store.h"
#include "lakepack/store/wrappers/retrying_store.h"
#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack {
namespace {

// An account's calls are throttled together, and live queries share them.
constexpr size_t kMostCallsToGlue = 8;

// Each thread has a codec's context and an allocator's cache, so memory bounds them too.
size_t ThreadsFor(const SessionSettings& settings) {
  cpu_set_t cores;
  const size_t available = ::sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min<size_t>(settings.threads.value_or(available), settings.memory / (16 * kMiB));
}

class CancellableStore final : public StoreWrapper {
 public:
  CancellableStore(std::shared_ptr<ObjectStore> inner, Session& session)
      : StoreWrapper(std::move(inner)), session_(session) {}

 private:
  void Around(Operation operation, const std::function<void()>& send) override {
    session_.ThrowIfCancelled();
    if (operation == Operation::kUploadPart) session_.runtime().stop.ThrowIfDroppingOutputs();
    send();
  }

  Session& session_;
};

SessionSettings Checked(SessionSettings settings) {
  if (settings.memory < MemoryPlan::kLeast)
    throw Error(ErrorKind::kUsage, "--memory must be at least " + FormatSize(MemoryPlan::kLeast));
  Require(settings.run_id.size() <= 64 &&
              settings.run_id.find_first_not_of("0123456789abcdefTZ-") == std::string::npos,
          "a run's id must be one that lakepack made");
  settings.aws.Check();
  if (!settings.spool_dir.empty()) settings.spool_dir = std::filesystem::absolute(settings.spool_dir);
  return settings;
}

}  // namespace

Session::Session(SessionSettings settings, Surroundings surroundings)
    : settings_(Checked(std::move(settings))),
      surroundings_(std::move(surroundings)),
      memory_{settings_.memory},
      started_(surroundings_.clock->Now()),
      random_(surroundings_.seed ? Random(*surroundings_.seed) : Random()),
      stop_(*surroundings_.clock),
      limiter_(*surroundings_.clock, memory_.connections(), settings_.max_requests_per_second),
      glue_(surroundings_.glue),
      glue_limiter_(*surroundings_.clock, kMostCallsToGlue, 0),
      glue_retrier_(*surroundings_.clock, random_, stop_),
      cpu_(ThreadsFor(settings_)),
      requests_(cpu_.max_threads() == 0 ? 0 : memory_.connections()),
      runtime_{
          *surroundings_.clock,
          random_,
          stop_,
          requests_,
          cpu_,
          settings_.run_id.empty() ? FormatCompactTime(started_) + '-' + random_.Id(8) : settings_.run_id},
      tables_{.runtime = runtime_,
              .store_of = [this](const Uri& uri) -> ObjectStore& { return StoreOf(uri); },
              .glue = std::bind_front(&Session::CallGlue, this),
              .state = settings_.state,
              .spool_dir = SpoolDir({}),
              .single_writer = settings_.single_writer,
              .listing_memory = memory_.listing()} {}

std::string Session::SpoolDir(const std::string& nearby) const {
  if (!settings_.spool_dir.empty()) return settings_.spool_dir;
  if (!nearby.empty()) return nearby;
  const char* temporary = std::getenv("TMPDIR");
  return temporary != nullptr && *temporary == '/' ? temporary : "/tmp";
}

void Session::ThrowIfCancelled() const {
  if (cancelled_) throw Error(ErrorKind::kFailed, "stopped on request");
}

AwsSettings Session::WatchedAws() const {
  AwsSettings aws = settings_.aws;
  aws.abandons = [this](Duration silence) { return stop_.Abandons(silence); };
  return aws;
}

GlueReply Session::CallGlue(std::string_view operation, const std::string& request) {
  if (const std::scoped_lock lock(mutex_); !glue_) glue_ = OpenGlue(WatchedAws(), kMostCallsToGlue);
  GlueReply reply;
  glue_retrier_.Run([&] {
    glue_limiter_.Run([&] {
      ThrowIfCancelled();
      meter_.CountCatalogRequest();
      if (settings_.trace) settings_.trace("GLUE " + std::string(operation));
      reply = glue_(operation, request);
    });
  });
  return reply;
}

ObjectStore& Session::StoreOf(const Uri& uri) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = stores_.find(uri.bucket); found != stores_.end()) return *found->second;
  std::shared_ptr<ObjectStore> store;
  if (surroundings_.open_store) {
    store = surroundings_.open_store(uri);
  } else if (uri.local()) {
    store = std::make_shared<LocalStore>(&stop_);
  } else {
    store = OpenS3Store(uri.bucket, WatchedAws(), memory_.connections());
  }
  if (settings_.trace)
    store = std::make_shared<TracedStore>(store, uri.At(""), runtime_.clock, settings_.trace);
  if (!uri.local()) {
    if (settings_.single_writer) store = std::make_shared<UnconditionalStore>(store);
    store = std::make_shared<MeteredStore>(store, meter_);
  }
  store = std::make_shared<CancellableStore>(store, *this);
  if (!uri.local()) {
    store = std::make_shared<LimitedStore>(store, limiter_);
    store = std::make_shared<RetryingStore>(store, runtime_.clock, random_, stop_);
  }
  return *(stores_[uri.bucket] = store);
}

}  // namespace lakepack
