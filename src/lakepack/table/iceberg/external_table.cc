#include "lakepack/table/iceberg/external_table.h"

#include "lakepack/catalog/keyed_partitions.h"
#include "lakepack/model/hive/layout.h"

namespace lakepack {

// Its partitions may be of several layouts, so each is tested by the keys that it has.
Snapshot ExternalTable::Load(const PartitionFilter& filter) {
  CheckKeys(filter, facts_->keys, facts_->name);
  KeyForms forms;
  for (const Partition& listed : facts_->partitions) forms.Add(ValuesOf(listed.folder));
  forms.Check(filter);
  Snapshot snapshot{
      .root = root_, .plain_tables = 1, .declared = {.binds_files = true, .ignores_required = true}};
  for (const Partition& listed : facts_->partitions) {
    if (!filter.Selects(listed.folder, ValuesOf(listed.folder))) continue;
    Partition& partition = snapshot.partitions.emplace_back(listed);
    partition.folder.insert(0, root_.prefix);
    std::ranges::sort(partition.files, {}, &DataFile::name);
    locations_[partition.folder] = partition.location.value_or(root_);
  }
  std::ranges::sort(snapshot.partitions, {}, &Partition::folder);
  return snapshot;
}

}  // namespace lakepack
