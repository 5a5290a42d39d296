#include <nlohmann/json.hpp>

#include "lakepack/ops/open_table.h"
#include "lakepack/ops/scan.h"
#include "lakepack/ops/scan_selection.h"

namespace lakepack {

// MessagePack, since names need not be UTF-8.
std::string ScanTask::Encode() const {
  nlohmann::json document = nlohmann::json::array();
  for (const Partition& partition : partitions) {
    nlohmann::json files = nlohmann::json::array();
    for (const DataFile& file : partition.files)
      files.push_back({file.name, file.etag, file.size, file.kind});
    document.push_back({partition.folder, outputs.at(partition.folder), std::move(files)});
  }
  std::string encoded;
  nlohmann::json::to_msgpack(document, encoded);
  return encoded;
}

ScanTask ScanTask::Decode(std::string_view encoded) {
  ScanTask task;
  for (const nlohmann::json& entry : nlohmann::json::from_msgpack(encoded)) {
    Partition& partition = task.partitions.emplace_back(entry.at(0).get<std::string>());
    entry.at(1).get_to(task.outputs[partition.folder]);
    for (const nlohmann::json& file : entry.at(2))
      partition.files.push_back(
          {.name = file.at(0), .etag = file.at(1), .size = file.at(2), .kind = file.at(3)});
  }
  return task;
}

std::vector<ScanTask> PlanScanTasks(Session& session, const ScanOptions& options,
                                    std::vector<std::string>& warnings) {
  // Opening a file costs about as much as reading this many bytes of one.
  constexpr uint64_t kLeastFileSize = 32 * kKiB;
  const std::unique_ptr<TableReader> table = OpenReader(session.tables(), options.table);
  Snapshot snapshot = table->Load(options.where);
  warnings = std::move(snapshot.warnings);
  std::vector<ScanTask> tasks;
  uint64_t bytes = 0;
  for (ScanFile& each : SelectForScan(*table, snapshot.partitions, options.where, {}, {})) {
    const uint64_t size = std::max(each.file.size, kLeastFileSize);
    if (tasks.empty() || bytes + (size / 2) > options.group_size) {
      tasks.emplace_back();
      bytes = 0;
    }
    ScanTask& task = tasks.back();
    if (task.outputs.try_emplace(each.folder->key, each.folder->outputs).second)
      task.partitions.push_back({.folder = each.folder->key});
    task.partitions.back().files.push_back(std::move(each.file));
    bytes += size;
  }
  return tasks;
}

}  // namespace lakepack
