#include "lakepack/table/hive/markers.h"

#include <fmt/format.h>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/store/transfer.h"
#include "lakepack/table/hive/layout.h"

namespace lakepack {
namespace {

struct Kind {
  std::string_view name;
  std::string_view advice;
};

constexpr Kind kDelta{"delta",
                      "it is a Delta Lake table; give lakepack compact that table alone, to change in place"};
constexpr Kind kIceberg{"iceberg",
                        "it is an Iceberg table; run python -m lakepack.iceberg compact DATABASE.TABLE "
                        "--catalog NAME"};
constexpr Kind kHudi{
    "hudi",
    "it is a Hudi table; run CALL run_clustering(table => ...), or see lakepack audit for its settings"};
constexpr Kind kStream{"spark-stream",
                       "a Spark stream lists its files in _spark_metadata; lengthen its trigger interval, or "
                       "write to a table format"};
constexpr Kind kAcid{"hive-acid", "it is a Hive ACID table; run ALTER TABLE ... COMPACT 'major'"};
constexpr Kind kBucketed{
    "bucketed",
    "it is bucketed, so its file names matter; rewrite it with INSERT OVERWRITE in the engine that made it"};
constexpr Kind kSymlink{
    "symlink-manifest",
    "a symlink manifest lists its files; compact it with the tool that writes the manifest"};
constexpr Kind kSummary{
    "parquet-summary",
    "a _metadata summary lists its files; if no reader uses that file, delete it and run again"};
constexpr Kind kCommitMarkers{
    "commit-markers",
    "Databricks commit markers list its files; run CONVERT TO DELTA and then OPTIMIZE there"};

ManagedTable Found(const Kind& kind, std::string_view folder, std::string_view marker) {
  return {std::string(folder), std::string(kind.name), std::string(marker), std::string(kind.advice)};
}

// base_0000005, delta_0000001_0000001_0000, delete_delta_0000002_0000002 and base_0000005_v0000012.
bool IsAcidFolder(std::string_view name) {
  if (name.starts_with("delete_")) name.remove_prefix(7);
  if (!name.starts_with("base_") && !name.starts_with("delta_")) return false;
  const std::vector<std::string_view> parts = Split(name, '_');
  return IsDigits(parts[1]) && (parts[0] == "base" || (parts.size() > 2 && IsDigits(parts[2])));
}

// Spark's part-00000-UUID_00003.c000.parquet, and Athena's QUERY_bucket-00003.
bool IsBucketFile(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  if (stem.size() < 12 || !IsDigits(stem.substr(stem.size() - 5))) return false;
  const std::string_view before = stem.substr(0, stem.size() - 5);
  return before.ends_with("_bucket-") || (before.starts_with("part-") && before.ends_with('_') &&
                                          name.substr(stem.size()).starts_with(".c0"));
}

// Calls `visit(parent, name, path)` for each folder of `key`, outermost first, until it returns true.
void FindFolder(std::string_view key, auto visit) {
  for (size_t start = 0, end = key.find('/'); end != std::string_view::npos;
       start = end + 1, end = key.find('/', start)) {
    if (visit(key.substr(0, start), key.substr(start, end - start), key.substr(0, end + 1))) return;
  }
}

// The entries of `folder` that could be markers.
std::vector<std::string> ListCandidates(ObjectStore& store, const std::string& folder) {
  std::vector<std::string> keys;
  const auto collect = [&](ListPage& page) {
    for (ObjectInfo& object : page.objects) keys.push_back(std::move(object.key));
    std::ranges::move(page.folders, std::back_inserter(keys));
    return true;
  };
  ListPage first = store.List({.prefix = folder, .recursive = false, .wanted = kKeysPerRequest});
  collect(first);
  if (!first.next_token.empty()) {
    for (const char* start : {"_", ".h", ".s", "metadata"})
      ListPages(store, {.prefix = folder + start, .recursive = false}, collect);
  }
  if (std::ranges::contains(keys, folder + "metadata/")) {
    ListPages(store, {.prefix = folder + "metadata/", .recursive = false}, [&](ListPage& page) {
      const auto found = std::ranges::find_if(
          page.objects, [](const ObjectInfo& object) { return ManagedByFile(object.key).has_value(); });
      if (found != page.objects.end()) keys.push_back(found->key);
      return found == page.objects.end();
    });
  }
  return keys;
}

void ExamineAncestor(ObjectStore& store, const std::string& folder, const Uri& root, Ancestry& ancestry) {
  const bool in_table = folder.starts_with(TableRoot(root.prefix));
  for (const std::string& key : ListCandidates(store, folder)) {
    std::optional<ManagedTable> managed = key.ends_with('/') ? ManagedByFolder(key) : ManagedByFile(key);
    if (managed && (in_table || OwnsAllBelow(*managed)) && root.prefix.starts_with(managed->folder))
      ancestry.managed = std::move(managed);
    if (in_table && StagingFolder(key) == key) ancestry.staging = key;
  }
}

}  // namespace

std::optional<ManagedTable> ManagedByFolder(std::string_view key) {
  std::optional<ManagedTable> managed;
  FindFolder(key, [&](std::string_view parent, std::string_view name, std::string_view path) {
    if (name == "_delta_log") managed = Found(kDelta, parent, path);
    if (name == ".hoodie") managed = Found(kHudi, parent, path);
    if (name == "_spark_metadata") managed = Found(kStream, parent, path);
    if (name == "_symlink_format_manifest") managed = Found(kSymlink, parent, path);
    if (IsAcidFolder(name)) managed = Found(kAcid, TableRoot(parent), path);
    return managed.has_value();
  });
  return managed;
}

std::optional<ManagedTable> ManagedByFile(std::string_view key) {
  const std::string_view name = BaseName(key);
  const std::string_view folder = ParentFolder(key);
  if (BaseName(folder) == "metadata" &&
      (name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz"))) {
    return Found(kIceberg, ParentFolder(folder), key);
  }
  if (name.starts_with(".hoodie_partition_metadata")) return Found(kHudi, TableRoot(folder), key);
  if (name == "_metadata") return Found(kSummary, TableRoot(folder), key);
  if (name == "symlink.txt") return Found(kSymlink, TableRoot(folder), key);
  if (name.starts_with("_committed_")) return Found(kCommitMarkers, TableRoot(folder), key);
  if (IsBucketFile(name)) return Found(kBucketed, TableRoot(folder), key);
  return std::nullopt;
}

ManagedTable ManagedAs(std::string_view kind, const std::string& folder) {
  const std::array kinds = {kDelta, kIceberg, kHudi, kAcid, kBucketed, kSymlink};
  return Found(kinds.at(std::ranges::find(kinds, kind, &Kind::name) - kinds.begin()), folder, {});
}

bool OwnsAllBelow(const ManagedTable& table) {
  return table.kind == kIceberg.name || (table.marker.ends_with('/') && table.kind != kAcid.name);
}

bool IsMetadataFolder(const ManagedTable& table, std::string_view folder) {
  return table.kind == kIceberg.name && folder.starts_with(table.folder + "metadata/");
}

bool MayBeOwnedFromAbove(std::string_view folder) {
  return TableRoot(folder) != folder || BaseName(folder) == "data" || ManagedByFolder(folder);
}

std::string_view StagingFolder(std::string_view key) {
  std::string_view staging;
  FindFolder(key, [&](std::string_view /*parent*/, std::string_view name, std::string_view path) {
    if (name == "_temporary" || name.starts_with(".spark-staging-") || name.starts_with(".hive-staging"))
      staging = path;
    return !staging.empty();
  });
  return staging;
}

Ancestry ExamineAncestors(ObjectStore& store, const Uri& root) {
  if (IsDirectoryBucket(root.bucket)) {
    throw Error(ErrorKind::kFailed,
                fmt::format("s3://{} is a directory bucket, which does not list keys in order, so "
                            "its readers could miss rows during a swap",
                            root.bucket));
  }
  Ancestry ancestry{.managed = ManagedByFolder(root.prefix),
                    .staging = std::string(StagingFolder(root.prefix))};
  for (std::string folder = root.prefix; !folder.empty() && !ancestry.managed;) {
    // Iceberg keeps its files in a folder named data, beside its metadata.
    const bool must_see = BaseName(folder) == "data" || folder.size() > TableRoot(root.prefix).size();
    folder = std::string(ParentFolder(folder));
    try {
      ExamineAncestor(store, folder, root, ancestry);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;
      if (must_see)
        throw Error(error.kind(), fmt::format("cannot rule out that a table format owns {}: {}",
                                              root.ToString(), error.what()));
      if (ancestry.unchecked.empty()) ancestry.unchecked = root.Spell(folder);
    }
  }
  return ancestry;
}

}  // namespace lakepack
