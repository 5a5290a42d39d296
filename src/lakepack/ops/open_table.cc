#include "lakepack/ops/open_table.h"

#include <fmt/format.h>

#include <filesystem>

#include "lakepack/base/error.h"
#include "lakepack/table/hive/plain_reader.h"
#include "lakepack/table/hive/plain_table.h"
#include "lakepack/table/hive/table_copy.h"

namespace lakepack {

std::unique_ptr<Table> OpenTable(const TableContext& context, const Uri& uri,
                                 const std::optional<Uri>& output) {
  if (output) return std::make_unique<TableCopy>(context, uri, *output);
  return std::make_unique<PlainTable>(context, uri);
}

std::unique_ptr<TableReader> OpenReader(const TableContext& context, const Uri& uri) {
  CheckExists(uri);
  return std::make_unique<PlainReader>(context, uri);
}

Snapshot LoadOrRefuse(Table& table, const PartitionFilter& filter) {
  Snapshot snapshot = table.Load(filter);
  const Uri& root = snapshot.root;
  if (!snapshot.partitions.empty()) return snapshot;
  if (!snapshot.managed.empty() && snapshot.plain_tables == 0) {
    const ManagedTable& managed = snapshot.managed.front();
    throw Error(ErrorKind::kFailed,
                fmt::format("refusing to change {}, because of {}: {}", root.At(managed.folder).ToString(),
                            root.Spell(managed.marker), managed.advice));
  }
  CheckExists(root);
  return snapshot;
}

Snapshot LoadForWriting(Table& table) {
  Snapshot snapshot = table.Load({.for_writing = true});
  if (snapshot.managed.empty()) return snapshot;
  throw Error(ErrorKind::kFailed,
              fmt::format("cannot write to {}, because of {}: another system keeps track of its files",
                          snapshot.root.ToString(), snapshot.root.Spell(snapshot.managed.front().marker)));
}

void CheckExists(const Uri& uri) {
  if (std::error_code error; uri.local() && !std::filesystem::is_directory(uri.ToString(), error)) {
    throw Error(ErrorKind::kFailed,
                fmt::format("{} is not a folder; give the folder of a table or partition", uri.ToString()));
  }
}

}  // namespace lakepack
