#include "lakepack/audit/sources/traffic.h"

#include <fmt/format.h>

#include "lakepack/audit/sources/keys.h"
#include "lakepack/base/text.h"
#include "lakepack/format/listing/access_log.h"
#include "lakepack/format/text/io/lines.h"
#include "lakepack/model/hive/markers.h"
#include "lakepack/store/listing/parallel_listing.h"

namespace lakepack {
namespace {

// Some clients put an id of each job in their user agent.
constexpr size_t kMostUserAgents = 200;
constexpr size_t kLongestUserAgent = 200;

constexpr uint64_t kLargestLogInMemory = kMiB;

Traffic TrafficOf(const AccessRecord& record) {
  using enum AccessRecord::Billing;
  const auto is = [&](AccessRecord::Billing billing) { return record.billing == billing ? 1U : 0U; };
  return {.requests = {.gets = is(kGet), .lists = is(kList), .puts = is(kPut), .deletes = is(kDelete)},
          .slow_downs = record.slow_down ? 1U : 0U};
}

// Thread-safe.
class TrafficTally {
 public:
  TrafficTally(const Uri& root, const LakeStatistics& statistics)
      : root_(root), traffic_(statistics.tables.size(), LoggedTraffic()) {
    // A local folder is taken for a copy of the bucket.
    for (size_t i = 0; i < statistics.tables.size(); ++i)
      tables_[statistics.tables[i].uri.prefix.substr(root.local() ? root.prefix.size() : 0)] = i;
  }

  void Read(const std::string& name, const Blob& log) {
    Reading(name, [&] {
      ForEachLine(log, [&](std::string_view line, uint64_t number) {
        const std::optional<AccessRecord> record = AccessRecord::Parse(line);
        const std::scoped_lock lock(mutex_);
        if (record) {
          Add(*record);
        } else if (!line.empty() && (++malformed_ == 1 || std::tie(name, number) < first_malformed_)) {
          first_malformed_ = {name, number};
        }
      });
    });
  }

  std::vector<std::optional<LoggedTraffic>> Finish(const std::string& logs,
                                                   std::vector<std::string>& warnings) && {
    const std::string example = malformed_ == 0
                                    ? ""
                                    : fmt::format(", such as line {} of {}", std::get<1>(first_malformed_),
                                                  std::get<0>(first_malformed_));
    if (first_ > last_) {
      throw Error(ErrorKind::kFailed, fmt::format("found no S3 server access logs at {}{}", logs,
                                                  malformed_ == 0 ? "" : ", only other lines" + example));
    }
    if (malformed_ > 0)
      warnings.push_back(
          fmt::format("Skipped {} of the access logs{}.", Counted(malformed_, "malformed line"), example));
    if (!matched_) {
      warnings.push_back(
          fmt::format("No request in the access logs is to a table under {}.", root_.ToString()));
      return std::vector<std::optional<LoggedTraffic>>(traffic_.size());
    }
    for (std::optional<LoggedTraffic>& table : traffic_) table->period = last_ - first_;
    return std::move(traffic_);
  }

 private:
  void Add(const AccessRecord& record) {
    first_ = std::min(first_, record.time);
    last_ = std::max(last_, record.time);
    const bool elsewhere = !root_.local() && root_.bucket != kUnknownBucket && record.bucket != root_.bucket;
    if (record.billing == AccessRecord::Billing::kNone || elsewhere) return;
    // Engines also probe a table's own name, with no slash.
    auto table = FindEnclosing(tables_, record.key + '/');
    if (table == tables_.end() && record.key.contains('%'))
      table = FindEnclosing(tables_, PercentDecode(record.key) + '/');
    if (table == tables_.end()) return;
    matched_ = true;
    LoggedTraffic& traffic = *traffic_[table->second];
    std::string agent(record.user_agent.substr(0, kLongestUserAgent));
    if (traffic.by_user_agent.size() >= kMostUserAgents && !traffic.by_user_agent.contains(agent))
      agent = "(others)";
    traffic.total += TrafficOf(record);
    traffic.by_user_agent[agent] += TrafficOf(record);
  }

  const Uri& root_;
  std::map<std::string, size_t, std::less<>> tables_;
  std::mutex mutex_;
  std::vector<std::optional<LoggedTraffic>> traffic_;
  Time first_ = Time::max();
  Time last_ = Time::min();
  bool matched_ = false;
  uint64_t malformed_ = 0;
  std::tuple<std::string, uint64_t> first_malformed_;
};

}  // namespace

std::vector<std::optional<LoggedTraffic>> ReadTraffic(Run& run, const std::string& logs, const Uri& root,
                                                      const LakeStatistics& statistics,
                                                      std::vector<std::string>& warnings) {
  const Uri place = Uri::Parse(logs);
  ObjectStore& store = run.StoreOf(place);
  ThreadPool& requests = run.requests();
  std::vector<ObjectInfo> files = ListObjects(store, requests, {.prefix = place.prefix});
  // S3 puts a log's time straight after the target prefix, which need not end in a slash. This finds one
  // file, too.
  if (files.empty() && !place.prefix.empty())
    files = ListObjects(store, requests,
                        {.prefix = place.prefix.substr(0, place.prefix.size() - 1), .recursive = false});
  TrafficTally tally(root, statistics);
  requests.ParallelFor(files.size(), [&](size_t i) {
    const ObjectInfo& file = files[i];
    if (file.size == 0 || file.kind == ObjectKind::kSpecial) return;
    const GetResult result = store.Get({.key = file.key,
                                        .expected_size = file.size,
                                        .temp_dir = file.size > kLargestLogInMemory ? run.TempDir() : ""});
    if (result.status == GetStatus::kArchived)
      throw Error(ErrorKind::kFailed, place.UriOf(file.key) + " is archived; name only recent logs");
    tally.Read(place.UriOf(file.key), result.body);
  });
  return std::move(tally).Finish(logs, warnings);
}

}  // namespace lakepack
