#pragma once

#include "lakepack/format/rows/partitioner.h"
#include "lakepack/model/snapshot.h"

namespace lakepack {

/// What the folders of a table say, and what becomes of that under another partitioning.
class PathKeys {
 public:
  /// `folders` are under the table's root. `has_column` tells whether its files have one of that name.
  PathKeys(const std::vector<std::string>& folders,
           const std::function<bool(const std::string&)>& has_column);

  /// Says of each term whether its source is a key or a column. A key=value folder comes first, as in
  /// engines, then a column, and then what a dated folder implies.
  PartitionSpec Resolve(PartitionSpec spec) const;

  /// The keys that a resolved `spec` lacks. One that a dated folder only implies is left out if others say
  /// the same, and takes folder_ before its name if that is in use.
  std::vector<rows::DroppedKey> DroppedBy(const PartitionSpec& spec) const;

  /// The type that gives back each value of a key.
  columnar::ConstantType TypeOf(const std::string& key) const;

 private:
  struct Key {
    std::string name;
    std::optional<columnar::ConstantType> type;
    bool is_implied = true;
    bool is_column = false;
  };

  const Key* Find(const std::string& name) const;

  std::vector<Key> keys_;
};

/// Divides a table's partitions, given by index, into steps of about `step_size` bytes. The rows of
/// partitions that agree in every key which the resolved `spec` takes from the path may share a file, so
/// those stay together.
std::vector<std::vector<size_t>> PlanSteps(const std::vector<Partition>& partitions, size_t root_size,
                                           const PartitionSpec& spec, uint64_t step_size);

/// A size at which a query of what was one partition reads at most half as much again, once the rows are
/// sorted.
uint64_t RowGroupSizeToPrune(const std::vector<Partition>& partitions);

}  // namespace lakepack
