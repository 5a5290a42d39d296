#pragma once

#include "lakepack/store/wrappers/routing_store.h"
#include "lakepack/table/table.h"

namespace lakepack {

/// A column whose value is the same for all of a folder's rows.
struct FolderValue {
  std::string name;
  std::optional<std::string> value;  ///< Nothing for null.
};

/// A change that took files away. Both sides hold the same rows, in the same order.
struct ReplacementRecord {
  std::vector<SourceFile> removed;  ///< In key order.
  /// None if the removed files were a copy of rows that stayed where they were.
  std::vector<SourceFile> added;
};

/// What a command that only reads needs beside a snapshot's files.
class TableReader {
 public:
  TableReader(Run& run, const Snapshot& snapshot);

  const Uri& root() const { return root_; }
  const TableMetadata& declared() const { return declared_; }
  ObjectStore& store() { return store_; }

  std::vector<FolderValue> ValuesOf(const Partition& partition) const;

  /// What a folder's name implies without making it a column, as 2026/08/ does a month.
  PartitionValues ImpliedValuesOf(const std::string& folder) const;

  /// The changes that took away these files of a folder, which are in key order. Throws kFailed if one of
  /// them went in a way that cannot be followed.
  std::vector<ReplacementRecord> Explain(const std::string& folder, const std::vector<DataFile>& gone);

 private:
  Run& run_;
  const Uri root_;
  const TableMetadata declared_;
  const size_t table_start_;  // Folders before this are no part of the table, whatever they are called.
  RoutingStore store_;
};

}  // namespace lakepack
