#pragma once

#include <map>

#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/model/snapshot.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

/// The files in a listing that name data in other folders: the metadata of Iceberg tables, whose data may lie
/// anywhere, and the checkpoints of Spark streams that read files.
class References {
 public:
  void Note(std::string_view key, Time modified);

  /// Reads the newest of each table and checkpoint, and gives their claims on folders of the same store. One
  /// that cannot be read is named in `warnings`.
  std::vector<ManagedTable> Read(ObjectStore& store, ThreadPool& pool, const Uri& root,
                                 std::vector<std::string>& warnings) const;

 private:
  std::map<std::string, std::pair<Time, std::string>> newest_;  // By folder, and apart for compacted logs.
};

}  // namespace lakepack
