#include "lakepack/audit/sources/keys.h"

#include <fmt/format.h>

#include <filesystem>

#include "lakepack/audit/sources/live_files.h"
#include "lakepack/audit/sources/statistics_collector.h"
#include "lakepack/format/listing/inventory.h"
#include "lakepack/format/listing/saved_listing.h"
#include "lakepack/model/hive/markers.h"
#include "lakepack/runtime/named_file.h"
#include "lakepack/store/listing/parallel_listing.h"
#include "lakepack/table/folder/journal/state_directory.h"
#include "lakepack/table/folder/listing/ancestors.h"
#include "lakepack/table/folder/listing/folder_listing.h"
#include "lakepack/table/folder/swap/journalled_transaction.h"
#include "lakepack/table/open_table.h"

namespace lakepack {
namespace {

StatisticsCollector NewCollector(Run& run, const AuditOptions& options, const Uri& root) {
  return {root, options.sample, run.memory().statistics(), options.exclude};
}

void Add(const ListedKey& listed, StatisticsCollector& collector, Run& run) {
  // A saved listing is read with no request that a stop could fail.
  run.stop().ThrowIfCancelled();
  collector.Add(listed.key, listed.size, listed.modified, KindOfStorageClass(listed.storage_class));
  run.observer().OnProgress({1, listed.size});
}

void LookAbove(ObjectStore& store, ThreadPool& pool, StatisticsCollector& collector, Audit& audit) {
  const Ancestry ancestry = ExamineAncestors(store, pool, audit.root.value());
  collector.NoteAncestry(ancestry);
  if (ancestry.needs_unchecked) {
    audit.warnings.push_back(
        fmt::format("{} may not be listed, so a table format that owns {} cannot be ruled out.",
                    ancestry.unchecked, audit.root->ToString()));
  }
}

void LookAtJournal(Run& run, StatisticsCollector& collector, const Uri& root) {
  const StateDirectory state(run, run.settings().state, root,
                             root.local() ? collector.TableRoots() : std::vector<std::string>());
  for (const auto& [folder, names] : state.ListIfAllowed(Area::kJournal)) {
    if (!SwapIdsIn(names).empty()) collector.NoteOpenSwap(folder);
  }
}

LakeStatistics FromStore(Run& run, const AuditOptions& options, Audit& audit) {
  const Uri& root = audit.root.emplace(*options.root.value().folder());
  CheckIsNotState(root);
  CheckExists(root);
  audit.as_of = run.clock().Now();
  ObjectStore& store = run.StoreOf(root);
  std::optional<StatisticsCollector> collector;
  uint64_t keys = 0;
  const auto start = [&] { collector.emplace(NewCollector(run, options, root)); };
  const auto add = [&](std::span<ObjectInfo> objects) {
    for (const ObjectInfo& object : objects) {
      collector->Add(object.key, object.size, object.modified, object.kind);
      run.observer().OnProgress({1, object.size});
    }
    keys += objects.size();
  };
  start();
  ListInParallel(store, run.requests(), {.prefix = root.prefix}, {add, start});
  // A short listing stays one request. Without an output of lakepack's in it, no swap can have doubled a row.
  const bool is_short = !root.local() && keys <= kKeysPerRequest;
  const bool worth_a_look = !is_short || collector->saw_lakepack_output();
  ThreadPool& pool = run.requests();
  if ((!is_short || MayBeOwnedFromAbove(root.prefix)) && !IsDirectoryBucket(root.bucket))
    LookAbove(store, pool, *collector, audit);
  collector->ReadReferences(store, pool, audit.warnings);
  if (run.settings().state || (worth_a_look && !root.prefix.empty())) LookAtJournal(run, *collector, root);
  LakeStatistics statistics = std::move(*collector).Finish();
  statistics.is_short = is_short;
  return statistics;
}

LakeStatistics FromListing(Run& run, const AuditOptions& options, Audit& audit) {
  audit.source = KeySource::kListing;
  const Uri& root = audit.root.emplace(options.root ? *options.root->folder()
                                                    : Uri{Scheme::kS3, std::string(kUnknownBucket)});
  StatisticsCollector collector = NewCollector(run, options, root);
  const ListingSummary summary = Reading(options.listing, [&] {
    return ReadSavedListing(ReadNamedFile(run, options.listing),
                            [&](const ListedKey& listed) { Add(listed, collector, run); });
  });
  if (summary.claimed_keys.value_or(summary.keys) != summary.keys) {
    audit.warnings.push_back(fmt::format("The listing has {}, but its summary says {}.",
                                         Counted(summary.keys, "key"), FormatCount(*summary.claimed_keys)));
  }
  if (summary.rounded_sizes)
    audit.warnings.emplace_back("Sizes are approximate, since --human-readable rounded them.");
  if (!options.root)
    audit.warnings.emplace_back(
        "A listing does not name its bucket. Give its URI as well, for commands that are ready to paste.");
  LakeStatistics statistics = std::move(collector).Finish();
  audit.as_of = statistics.newest;
  return statistics;
}

// A downloaded inventory keeps some tail of its keys' folders, at or above the manifest's own.
std::string LocateInventoryFile(const std::string& manifest, const std::string& key) {
  if (manifest.contains("://") && !Uri::Parse(manifest).local()) return Uri::Parse(manifest).UriOf(key);
  const Uri path = Uri::Parse(manifest);
  for (std::string_view folder = path.prefix; !folder.empty();) {
    folder = ParentFolder(folder);
    for (size_t slash = std::string::npos;;) {
      const std::string candidate = fmt::format("/{}{}", folder, key.substr(slash + 1));
      if (std::error_code error; std::filesystem::is_regular_file(candidate, error)) return candidate;
      if (slash = key.find('/', slash + 1); slash == std::string::npos) break;
    }
  }
  throw Error(ErrorKind::kFailed,
              fmt::format("cannot find {}, which {} lists; put it beside the manifest, or in ../data/", key,
                          manifest));
}

LakeStatistics FromInventory(Run& run, const AuditOptions& options, Audit& audit) {
  audit.source = KeySource::kInventory;
  const InventoryManifest manifest = Reading(options.inventory, [&] {
    const Blob text = ReadNamedFile(run, options.inventory);
    if (text.size() > run.memory().total / 32) ThrowBadInput("it is too large for a manifest.json");
    return InventoryManifest::Parse(text.ToString());
  });
  const Uri& root =
      audit.root.emplace(options.root ? *options.root->folder() : Uri{Scheme::kS3, manifest.source_bucket});
  if (root.bucket != manifest.source_bucket) {
    throw Error(ErrorKind::kUsage, fmt::format("{} is an inventory of s3://{}, not of s3://{}",
                                               options.inventory, manifest.source_bucket, root.bucket));
  }
  StatisticsCollector collector = NewCollector(run, options, root);
  std::mutex mutex;
  // One thread counts at a time, and a few more are enough to keep it fed.
  constexpr size_t kFilesAtOnce = 3;
  run.requests().ParallelFor(manifest.files.size(), kFilesAtOnce, [&](size_t i) {
    const std::string name = LocateInventoryFile(options.inventory, manifest.files[i]);
    Reading(name, [&] {
      ReadInventoryFile(manifest, ReadNamedFile(run, name), [&](std::span<const ListedKey> keys) {
        const std::scoped_lock lock(mutex);
        for (const ListedKey& listed : keys) Add(listed, collector, run);
      });
    });
  });
  LakeStatistics statistics = std::move(collector).Finish();
  if (statistics.newest == Time() && !statistics.tables.empty())
    audit.warnings.emplace_back(
        "The inventory has no LastModifiedDate, so only names can show growth and writers.");
  audit.as_of = manifest.created.value_or(statistics.newest);
  return statistics;
}

}  // namespace

LakeStatistics CollectStatistics(Run& run, const AuditOptions& options, Audit& audit) {
  if (!options.inventory.empty()) return FromInventory(run, options, audit);
  if (!options.listing.empty()) return FromListing(run, options, audit);
  if (options.root.value().folder() == nullptr) return CollectByName(run, options, audit);
  return FromStore(run, options, audit);
}

}  // namespace lakepack
