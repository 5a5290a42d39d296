#include "lakepack/table/delta/delta_table.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakepack/base/text.h"
#include "lakepack/base/version.h"
#include "lakepack/format/rows/declared.h"
#include "lakepack/store/transfer.h"
#include "lakepack/table/delta/features.h"
#include "lakepack/table/delta/schema.h"
#include "lakepack/table/delta/statistics.h"
#include "lakepack/table/hive/layout.h"
#include "lakepack/table/keyed_partitions.h"

namespace lakepack {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMostTries = 100;
constexpr Duration kLongestPause = std::chrono::milliseconds(100);

Json ToJson(const delta::PartitionValues& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values) object[name] = value ? Json(*value) : Json();
  return object;
}

// The protocol takes an empty value for null.
std::optional<std::string> ValueOf(const txt::Field& key, const delta::PartitionValues& values) {
  const auto found = std::ranges::find(values, Lowercase(key.name_in_files()),
                                       [](const auto& entry) { return Lowercase(entry.first); });
  return found == values.end() || found->second == "" ? std::nullopt : found->second;
}

}  // namespace

Snapshot DeltaTable::Load(const PartitionFilter& filter) {
  state_ = log_.Replay();
  std::string refusal = delta::ObstacleToReading(state_.protocol, state_.metadata);
  if (refusal.empty() && !filter.for_reading) refusal = obstacle();
  if (!refusal.empty()) {
    throw Error(ErrorKind::kFailed, fmt::format("cannot {} the Delta Lake table {}: {}; use {}",
                                                filter.for_reading ? "read" : "compact", root_.ToString(),
                                                refusal, filter.for_reading ? "another engine" : "OPTIMIZE"));
  }
  declared_ = Reading("the Delta Lake table " + root_.ToString(),
                      [&] { return delta::DeclarationOf(state_.metadata, state_.protocol); });
  CheckKeys(filter, declared_.keys, root_.ToString());

  std::map<const delta::PartitionValues*, std::optional<std::string>> folder_of;
  std::map<std::string, std::vector<DataFile>> files;
  for (const auto& [key, live] : state_.files) {
    const auto [entry, added] = folder_of.try_emplace(live.partition_values.get());
    if (added) entry->second = SelectedFolder(*live.partition_values, filter);
    const std::optional<std::string>& folder = entry->second;
    if (!folder) continue;
    const auto& [uri, deletion_vector] = key;
    DataFile& file = files[*folder].emplace_back(DataFile{.name = std::string(BaseName(uri)),
                                                          .size = live.size,
                                                          .modified = live.modified,
                                                          .has_deletes = !deletion_vector.empty()});
    if (uri != root_.Spell(*folder + file.name)) file.elsewhere = uri;
  }
  Snapshot snapshot{.root = root_, .plain_tables = 1, .declared = declared_};
  for (auto& [folder, each] : files) {
    std::ranges::stable_sort(each, {}, &DataFile::name);
    snapshot.partitions.push_back({folder, std::move(each)});
  }
  return snapshot;
}

std::optional<std::string> DeltaTable::SelectedFolder(const delta::PartitionValues& values,
                                                      const PartitionFilter& filter) const {
  for (const std::string& name : std::views::keys(values)) {
    if (std::ranges::none_of(declared_.keys, [&](const txt::Field& key) {
          return Lowercase(key.name_in_files()) == Lowercase(name);
        })) {
      throw Error(ErrorKind::kFailed,
                  fmt::format("the log of {} has a file with a value for {}, which is no partition column",
                              root_.ToString(), name));
    }
  }
  for (const std::string_view name : Split(within_, '/')) {
    if (name.empty()) continue;
    const auto pair = ReadKeyValue(name);
    const auto key = std::ranges::find_if(declared_.keys, [&](const txt::Field& each) {
      return pair && (pair->first == each.name || pair->first == each.name_in_files());
    });
    if (!pair || key == declared_.keys.end()) {
      throw Error(ErrorKind::kFailed,
                  fmt::format("{} lies in the Delta Lake table {}, and is no partition of it; give the table",
                              root_.Spell(root_.prefix + within_), root_.ToString()));
    }
    Comparison same{key->name, Comparison::Operator::kIsNull};
    if (pair->second) {
      same.op = Comparison::Operator::kIn;
      same.literals.emplace_back(*pair->second, /*quoted=*/true);
    }
    if (!rows::Passes(*key, ValueOf(*key, values), same)) return std::nullopt;
  }
  NullableValues in_order;
  for (const txt::Field& key : declared_.keys) in_order.push_back(ValueOf(key, values));
  const std::string path = PathOf(declared_.keys, in_order);
  return Selects(filter, declared_.keys, path) ? std::optional(root_.prefix + path) : std::nullopt;
}

std::string DeltaTable::obstacle() const { return delta::ObstacleToRewriting(state_.protocol); }

std::vector<std::string> DeltaTable::Warnings(const std::vector<std::string>& /*folders*/) {
  std::vector<std::string> warnings = {"The originals stay, and are billed, until VACUUM removes them."};
  if (Lowercase(state_.metadata.Setting("delta.compatibility.symlinkFormatManifest.enabled")) == "true")
    warnings.emplace_back(
        "Its symlink manifest goes on listing the originals. Generate it again before VACUUM.");
  if (!root_.local()) {
    warnings.emplace_back(
        "A commit is created only if its version is absent, which protects the table only if every writer "
        "does "
        "the same. Spark's single-driver and DynamoDB log stores do not: stop such writers first.");
  }
  return warnings;
}

void DeltaTable::CheckWritable() {
  if (root_.local()) return;
  const std::string probe = root_.prefix + "_lakepack-probe-" + context_.runtime.random.Id(12);
  ObjectStore& store = context_.store_of(root_);
  const std::string fault =
      context_.single_writer ? "--single-writer turns them off" : TestConditions(store, probe);
  if (!context_.single_writer) store.Delete(std::array{Deletion{probe}});
  if (fault.empty()) return;
  throw Error(
      ErrorKind::kFailed,
      fmt::format("a commit to {} needs conditional writes, or it could overwrite another writer's, and {}",
                  root_.ToString(), fault));
}

// The protocol lets a file lie in any folder that is not hidden.
Uri DeltaTable::OutputFolder(const std::string& folder, const Change& change) const {
  const std::string source = Locate(root_.At(folder), change.sources.back().file);
  const std::string top = root_.Spell(root_.prefix);
  if (!source.starts_with(top)) return root_;
  const std::string_view path = ParentFolder(std::string_view(source).substr(top.size()));
  return IsHidden(path) || !IsPlainText(path) ? root_ : root_.At(root_.prefix + std::string(path));
}

std::string DeltaTable::StatisticsOf(const NewFile& output) const {
  return delta::StatisticsOf(output.bytes, output.rows, declared_, state_.metadata);
}

std::vector<Verdict> DeltaTable::Publish(std::span<const Replacement> replacements) {
  Runtime& runtime = context_.runtime;
  std::vector<Verdict> verdicts(replacements.size());
  for (int tries = 1;; ++tries) {
    CatchUp();
    std::vector<const Replacement*> unhindered;
    for (const auto& [replacement, verdict] : std::views::zip(replacements, verdicts)) {
      verdict = {Verdict::Outcome::kRefused, ConflictOf(replacement)};
      if (verdict.detail.empty()) unhindered.push_back(&replacement);
    }
    if (unhindered.empty()) return verdicts;
    const std::string id = runtime.random.Id(32);
    std::optional<Verdict> outcome = TryCommit(Encode(unhindered, id), id);
    if (!outcome && tries == kMostTries)
      outcome = {Verdict::Outcome::kRefused, fmt::format("other writers came first {} times", tries)};
    if (outcome) {
      for (const Replacement* replacement : unhindered)
        verdicts[replacement - replacements.data()] = *outcome;
      return verdicts;
    }
    runtime.clock.Sleep(std::chrono::duration_cast<Duration>(kLongestPause * runtime.random.Fraction()));
  }
}

void DeltaTable::CatchUp() {
  const bool leads_on = log_.CatchUp([&](int64_t version, const delta::Action& action) {
    if (const auto* file = std::get_if<delta::FileAction>(&action))
      touched_[log_.Resolve(file->path)] = version;
    if (std::holds_alternative<delta::Metadata>(action) || std::holds_alternative<delta::Protocol>(action))
      upheaval_ = fmt::format("version {} changed the table's metadata or protocol", version);
  });
  if (!leads_on) upheaval_ = fmt::format("the log no longer leads on from version {}", log_.version());
}

std::string DeltaTable::ConflictOf(const Replacement& replacement) const {
  for (const SourceFile& source : replacement.removed) {
    if (const auto found = touched_.find(Locate(replacement.folder, source.file)); found != touched_.end())
      return fmt::format("version {} removed or changed {}", found->second, found->first);
  }
  return upheaval_;
}

Blob DeltaTable::Encode(const std::vector<const Replacement*>& replacements, const std::string& id) const {
  const int64_t now =
      std::chrono::floor<std::chrono::milliseconds>(context_.runtime.clock.Now()).time_since_epoch().count();
  Json info = {{"timestamp", now},
               {"operation", "OPTIMIZE"},
               {"operationParameters", Json::object()},
               {"readVersion", log_.version()},
               {"isolationLevel", "SnapshotIsolation"},
               {"isBlindAppend", false},
               {"engineInfo", fmt::format("lakepack/{}", Version())},
               {"userMetadata", "lakepack run " + context_.runtime.run_id},
               {"txnId", id}};
  if (state_.protocol.writer_features.contains("inCommitTimestamp") &&
      Lowercase(state_.metadata.Setting("delta.enableInCommitTimestamps")) == "true") {
    const auto previous = log_.ReadInfo(log_.version()).value_or({}).in_commit_timestamp;
    if (!previous)
      throw Error(ErrorKind::kFailed, log_.UriOf(log_.version()) + " lacks its in-commit timestamp");
    info["inCommitTimestamp"] = std::max(now - 1, *previous) + 1;
  }
  BlobWriter out;
  const auto write = [&](const char* kind, Json action) {
    out.Append(Json{{kind, std::move(action)}}.dump() + '\n');
  };
  write("commitInfo", std::move(info));
  for (const Replacement* replacement : replacements) {
    Json values;
    for (const SourceFile& source : replacement->removed) {
      const delta::Log::LiveFile& live = state_.files.at({Locate(replacement->folder, source.file), ""});
      values = ToJson(*live.partition_values);
      write("remove", {{"path", live.path},
                       {"deletionTimestamp", now},
                       {"dataChange", false},
                       {"extendedFileMetadata", true},
                       {"partitionValues", values},
                       {"size", live.size}});
    }
    for (const Replacement::Output& output : replacement->added) {
      write("add", {{"path", delta::EncodePath(output.uri.key.substr(root_.prefix.size()))},
                    {"partitionValues", values},
                    {"size", output.size},
                    {"modificationTime", now},
                    {"dataChange", false},
                    {"stats", output.statistics}});
    }
  }
  return std::move(out).Finish();
}

// Nothing if another writer took the version. Whatever the store answered, the log itself is the judge.
std::optional<Verdict> DeltaTable::TryCommit(const Blob& commit, const std::string& id) {
  const int64_t version = log_.version() + 1;
  Verdict committed{Verdict::Outcome::kCommitted, log_.UriOf(version)};
  std::optional<Error> failure;
  try {
    if (log_.Append(commit)) return committed;
  } catch (const Error& error) {
    failure = error;
  }
  try {
    if (const std::optional<delta::CommitInfo> winner = log_.ReadInfo(version))
      return winner->txn_id == id ? std::optional(committed) : std::nullopt;
  } catch (const Error& error) {
    return Verdict{Verdict::Outcome::kUnknown, error.what()};
  }
  if (failure && failure->kind() == ErrorKind::kDenied) throw Error(*failure);
  return Verdict{Verdict::Outcome::kUnknown,
                 failure ? failure->what() : committed.detail + " was refused, yet is absent"};
}

}  // namespace lakepack
