#pragma once

#include "lakepack/catalog/glue/catalog.h"
#include "lakepack/catalog/keyed_partitions.h"
#include "lakepack/store/object_store.h"

namespace lakepack::glue {

/// What a table's entry means.
struct Description {
  /// Throws kFailed for what has no location on S3, such as a view.
  explicit Description(TableEntry table);

  std::string name() const { return entry.name.ToString(); }
  bool is_parquet() const;
  /// True if it projects its partitions to other folders than those that Hive would give them.
  bool has_own_template() const;

  /// Why files that are stored so cannot be read as `declared` says, or empty.
  std::string FaultOf(const Storage& storage) const;

  /// What the catalog says for and against merging files that are stored so.
  void AddEvidence(const Storage& storage, FolderEvidence& evidence) const;

  PartitionKey KeyOf(const Values& values) const;
  std::string FolderOf(const Values& values) const { return root.prefix + KeyOf(values).Path(); }
  /// Nothing for a folder that lacks one of the keys.
  std::optional<Values> ValuesOf(const std::string& folder) const;

  TableEntry entry;
  Uri root;
  TableMetadata declared;
  std::optional<ManagedTable> managed;
  /// Athena works out its partitions from their names, and ignores the catalog's.
  bool is_projected = false;

 private:
  std::shared_ptr<const Schema> key_columns_;
};

/// Nothing unless it is on S3.
std::optional<Uri> ParseLocation(const std::string& location);

/// Nothing if the folder holds more than markers, and else the time of the newest of those, or 1970. It
/// throws if the listing fails.
std::optional<Time> EmptySince(ObjectStore& store, const std::string& folder);

}  // namespace lakepack::glue
