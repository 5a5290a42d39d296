#include "lakepack/table/hudi/file_slices.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakepack/base/text.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/store/listing/parallel_listing.h"
#include "lakepack/store/transfer.h"

namespace lakepack::hudi {
namespace {

struct Timeline {
  std::set<std::string> unfinished;                        // Instants. One that is absent has been archived.
  std::set<std::pair<std::string, std::string>> replaced;  // File groups, by folder and id.
  bool is_whole = true;
};

// Before Hudi 1.0 this is JSON. Since then it is Avro, which is not read.
void ReadReplacements(ObjectStore& store, const Uri& root, const std::string& key, Timeline& timeline) {
  try {
    const auto commit = nlohmann::json::parse(store.Get({.key = key}).body.ToString());
    for (const auto& [path, ids] : commit.at("partitionToReplaceFileIds").items()) {
      for (const auto& id : ids)
        timeline.replaced.emplace(root.prefix + path + (path.empty() ? "" : "/"), id);
    }
  } catch (const nlohmann::json::exception&) {
    timeline.is_whole = false;
  }
}

// Names run from 2026….commit.requested and 2026….inflight to 2026….commit, or 2026…_2026….commit.
Timeline ReadTimeline(ObjectStore& store, const Uri& root) {
  Timeline timeline;
  std::set<std::string> finished;
  for (const char* folder : {".hoodie/", ".hoodie/timeline/"}) {
    for (const std::string& key : ListKeys(store, root.prefix + folder)) {
      const std::string_view name = BaseName(key);
      const std::string_view instant = name.substr(0, name.find_first_of("._"));
      if (!IsDigits(instant)) continue;
      (name.ends_with(".requested") || name.ends_with(".inflight") ? timeline.unfinished : finished)
          .emplace(instant);
      if (name.ends_with(".replacecommit")) ReadReplacements(store, root, key, timeline);
    }
  }
  for (const std::string& instant : finished) timeline.unfinished.erase(instant);
  return timeline;
}

std::map<std::string, std::string> ReadSettings(ObjectStore& store, const Uri& root) {
  std::map<std::string, std::string> settings;
  const std::string text = store.Get({.key = root.prefix + ".hoodie/hoodie.properties"}).body.ToString();
  for (const std::string_view line : Split(text, '\n')) {
    if (const size_t equals = line.find('='); equals != std::string_view::npos)
      settings.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
  return settings;
}

struct FileGroup {
  std::string instant;  // Of its latest base file, if it has one.
  DataFile base;
  std::vector<std::pair<std::string, DataFile>> logs;  // With their instants.
};
using FileGroups = std::map<std::pair<std::string, std::string>, FileGroup>;

// A base file is ID_TOKEN_INSTANT.parquet, and a log file .ID_INSTANT.log.VERSION_TOKEN.
void AddFile(const ObjectInfo& object, const Timeline& timeline, FileGroups& groups) {
  const std::string_view name = BaseName(object.key);
  const bool is_log = name.starts_with('.');
  const std::string_view stem =
      is_log ? name.substr(1, name.find(".log.") - 1) : name.substr(0, name.find('.'));
  const std::vector<std::string_view> pieces = Split(stem, '_');
  if (pieces.size() < (is_log ? 2 : 3) || !IsDigits(pieces.back()) || name.ends_with(".crc")) return;
  std::string instant(pieces.back());
  const std::pair<std::string, std::string> id(ParentFolder(object.key), pieces.front());
  if (timeline.replaced.contains(id) || (!is_log && timeline.unfinished.contains(instant))) return;
  FileGroup& group = groups[id];
  DataFile file{std::string(name), {}, object.size, object.modified, object.kind};
  if (is_log) {
    group.logs.emplace_back(std::move(instant), std::move(file));
  } else if (instant > group.instant) {
    group.instant = std::move(instant);
    group.base = std::move(file);
  }
}

}  // namespace

LatestSlices ListLatestSlices(Run& run, const Uri& root, const std::string& folder) {
  ObjectStore& store = run.StoreOf(root);
  const Timeline timeline = ReadTimeline(store, root);
  FileGroups groups;
  const auto add = [&](std::span<ObjectInfo> objects) {
    for (const ObjectInfo& object : objects) {
      if (!object.key.ends_with('/') && !IsHidden(ParentFolder(object.key).substr(root.prefix.size())))
        AddFile(object, timeline, groups);
    }
  };
  ListInParallel(store, run.requests(), {.prefix = folder}, {add, [&] { groups.clear(); }});

  LatestSlices slices{{.root = root}, timeline.is_whole, ReadSettings(store, root)};
  std::vector<Partition>& partitions = slices.snapshot.partitions;
  for (auto& [id, group] : groups) {
    if (partitions.empty() || partitions.back().folder != id.first) partitions.push_back({id.first});
    DataFile& slice = partitions.back().files.emplace_back(std::move(group.base));
    if (slice.name.empty()) slice.name = id.second;
    for (const auto& [instant, log] : group.logs) {
      if (instant < group.instant) continue;
      slice.size += log.size;
      slice.modified = std::max(slice.modified, log.modified);
    }
  }
  return slices;
}

std::string Advice(const std::map<std::string, std::string>& settings, uint64_t small_size,
                   uint64_t target_size) {
  const auto set = [&](const std::string& name, const auto& value) {
    const auto now = settings.find("hoodie." + name);
    return fmt::format("hoodie.{}={}{}", name, value,
                       now == settings.end() ? "" : " (now " + now->second + ')');
  };
  return fmt::format(
      "it is a Hudi table; have its writers fill small files, with {} and {}, or cluster them, with {}, {} "
      "and {}, or CALL run_clustering(table => ...)",
      set("parquet.small.file.limit", small_size), set("parquet.max.file.size", target_size),
      set("clustering.inline", true), set("clustering.plan.strategy.small.file.limit", small_size),
      set("clustering.plan.strategy.target.file.max.bytes", target_size));
}

}  // namespace lakepack::hudi
