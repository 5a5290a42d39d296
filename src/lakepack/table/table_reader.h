#pragma once

#include "lakepack/table/table.h"

namespace lakepack {

/// A column whose value is the same for all of a folder's rows.
struct FolderValue {
  std::string name;
  std::optional<std::string> value;  ///< Nothing for null.
};

/// A change that took files away. Both sides hold the same rows, in the same order.
struct Succession {
  std::vector<SourceFile> removed;  ///< In key order.
  std::vector<SourceFile>
      added;  ///< None if the removed files were a copy of rows that stayed where they were.
};

/// Where a command that only reads gets its files from.
class TableReader {
 public:
  virtual ~TableReader() = default;

  /// Each row exactly once, but for a swap that has just ended: both its sides may be there, and then its
  /// removed files are already gone. No partition is empty. Conditions on anything but a partition key are
  /// ignored. Throws kFailed for a table that cannot be read.
  virtual Snapshot Load(const std::vector<Comparison>& where) = 0;

  virtual ObjectStore& store() = 0;

  virtual std::vector<FolderValue> ValuesOf(const std::string& folder) const = 0;

  /// What a folder's name implies without making it a column, as 2026/08/ does a month.
  virtual PartitionValues ImpliedValuesOf(const std::string& folder) const = 0;

  /// The changes that took away these files of a folder, which are in key order. Throws kFailed if one of
  /// them went in a way that cannot be followed.
  virtual std::vector<Succession> Explain(const std::string& folder, const std::vector<DataFile>& gone) = 0;
};

}  // namespace lakepack
