#include <nlohmann/json.hpp>

#include "lakepack/commands/scan/scan.h"
#include "lakepack/commands/scan/scan_selection.h"
#include "lakepack/table/open_table.h"

namespace lakepack {
namespace {

using Json = nlohmann::json;

// An optional value is a list of one, or of none.
template <typename T>
Json ToJson(const std::optional<T>& value) {
  return value ? Json::array({*value}) : Json::array();
}

template <typename T>
std::optional<T> OptionalOf(const Json& list) {
  return list.empty() ? std::nullopt : std::optional(list.at(0).get<T>());
}

Json ToJson(const Schema& fields) {
  Json list = Json::array();
  for (const Field& field : fields) {
    list.push_back({field.name, field.kind, ToJson(field.children), field.precision, field.scale,
                    field.in_utc, field.in_nanoseconds, field.is_declared, ToJson(field.stored_id),
                    field.stored_name, field.other_type});
  }
  return list;
}

Schema SchemaOf(const Json& list) {
  Schema fields;
  for (const Json& field : list) {
    fields.push_back({.name = field.at(0),
                      .kind = field.at(1),
                      .children = SchemaOf(field.at(2)),
                      .precision = field.at(3),
                      .scale = field.at(4),
                      .in_utc = field.at(5),
                      .in_nanoseconds = field.at(6),
                      .is_declared = field.at(7),
                      .stored_id = OptionalOf<int32_t>(field.at(8)),
                      .stored_name = field.at(9),
                      .other_type = field.at(10)});
  }
  return fields;
}

}  // namespace

// MessagePack, since names need not be UTF-8.
std::string ScanTask::Encode() const {
  Json partitions = Json::array();
  for (const Partition& partition : snapshot.partitions) {
    Json files = Json::array();
    for (const DataFile& file : partition.files)
      files.push_back({file.name, file.etag, file.size, file.kind, file.location});
    Json values = Json::array();
    for (const auto& value : partition.key.values) values.push_back(ToJson(value));
    partitions.push_back(
        {partition.folder, outputs.at(partition.folder), std::move(files), std::move(values)});
  }
  const Declaration& declared = snapshot.declared;
  std::string encoded;
  Json::to_msgpack(
      {snapshot.root.bucket, snapshot.root.prefix, std::move(partitions), ToJson(declared.columns),
       ToJson(declared.keys), declared.has_keys, declared.binds_files, ToJson(declared.header),
       ToJson(declared.separator), declared.csv_rules.by_position, declared.csv_rules.hive_nulls,
       declared.csv_rules.keeps_quotes, declared.csv_rules.has_escapes, snapshot.root.scheme},
      encoded);
  return encoded;
}

ScanTask ScanTask::Decode(std::string_view encoded) {
  const Json document = Json::from_msgpack(encoded);
  ScanTask task{
      {.root = {document.at(13), document.at(0), document.at(1)},
       .declared = {.columns = SchemaOf(document.at(3)),
                    .keys = SchemaOf(document.at(4)),
                    .has_keys = document.at(5),
                    .binds_files = document.at(6),
                    .header = OptionalOf<bool>(document.at(7)),
                    .separator = OptionalOf<char>(document.at(8)),
                    .csv_rules = {document.at(9), document.at(10), document.at(11), document.at(12)}}}};
  const auto columns = std::make_shared<const Schema>(task.snapshot.declared.keys);
  for (const Json& entry : document.at(2)) {
    Partition& partition = task.snapshot.partitions.emplace_back(entry.at(0).get<std::string>());
    if (task.snapshot.declared.has_keys) partition.key.columns = columns;
    for (const Json& value : entry.at(3)) partition.key.values.push_back(OptionalOf<std::string>(value));
    entry.at(1).get_to(task.outputs[partition.folder]);
    for (const Json& file : entry.at(2)) {
      partition.files.push_back({.name = file.at(0),
                                 .etag = file.at(1),
                                 .size = file.at(2),
                                 .kind = file.at(3),
                                 .location = file.at(4)});
    }
  }
  return task;
}

std::vector<ScanTask> PlanScanTasks(Run& run, const ScanOptions& options,
                                    std::vector<std::string>& warnings) {
  // Opening a file costs about as much as reading this many bytes of one.
  constexpr uint64_t kLeastFileSize = 32 * kKiB;
  Snapshot snapshot = OpenTable(run, options.table, {.filter = {.where = options.where}}).snapshot;
  const TableReader table(run, snapshot);
  warnings = std::move(snapshot.warnings);

  std::vector<ScanTask> tasks;
  uint64_t bytes = 0;
  for (ScanFile& each : SelectForScan(table, snapshot.partitions, options.where, {}, {})) {
    const uint64_t size = std::max(each.file.size, kLeastFileSize);
    if (tasks.empty() || bytes + (size / 2) > options.group_size) {
      tasks.push_back({{.root = snapshot.root, .declared = snapshot.declared}});
      bytes = 0;
    }
    ScanTask& task = tasks.back();
    if (task.outputs.try_emplace(each.folder->key, each.folder->outputs).second)
      task.snapshot.partitions.push_back(
          {.folder = each.folder->key,
           .key =
               std::ranges::lower_bound(snapshot.partitions, each.folder->key, {}, &Partition::folder)->key});
    task.snapshot.partitions.back().files.push_back(std::move(each.file));
    bytes += size;
  }
  return tasks;
}

}  // namespace lakepack
