#include "lakepack/table/iceberg/iceberg_table.h"

#include "lakepack/base/text.h"
#include "lakepack/catalog/keyed_partitions.h"

namespace lakepack {

// Its partitions may be of several specs, so each is tested by the keys that it has.
Snapshot IcebergTable::Load(const PartitionFilter& filter) {
  CheckKeys(filter, table_.facts->keys, table_.name);
  Snapshot snapshot{
      .root = root_, .plain_tables = 1, .declared = {.binds_files = true, .ignores_required = true}};
  KeyForms forms;
  std::set<std::string> paths;
  for (const Partition& listed : table_.facts->partitions) {
    PartitionValues values;
    for (const auto& [column, value] : std::views::zip(*listed.key.columns, listed.key.values))
      values[Lowercase(column.name)] = value;
    forms.Add(values);
    std::string path = listed.folder + listed.key.Path();
    // Two values may read alike, and must still not share a file.
    while (!paths.insert(path).second) path += "other/";
    if (!filter.Selects(path, values)) continue;
    Partition& partition = snapshot.partitions.emplace_back(listed);
    partition.folder = root_.prefix + path;
    std::ranges::sort(partition.files, {}, &DataFile::name);
    locations_[partition.folder] = partition.location.value_or(root_);
  }
  forms.Check(filter);
  std::ranges::sort(snapshot.partitions, {}, &Partition::folder);
  return snapshot;
}

}  // namespace lakepack
