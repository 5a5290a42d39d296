#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "lakepack/model/snapshot.h"

// The files and folders that say a table is not to be treated as plain files.

namespace lakepack {

/// True for a file that holds a version of an Iceberg table's metadata.
bool IsIcebergMetadata(std::string_view key);

/// A table that the folders of `key` reveal, such as one with a _delta_log.
std::optional<ManagedTable> ManagedByFolder(std::string_view key);

/// A table that the last part of `key` reveals, such as one with a _metadata summary.
std::optional<ManagedTable> ManagedByFile(std::string_view key);

/// One that a catalog says is "delta", "iceberg", "hudi", "hive-acid", "bucketed" or "symlink-manifest". It
/// has no marker.
ManagedTable ManagedAs(std::string_view kind, const std::string& folder);

/// True for a table format, which owns all that lies below it. A stray marker file far above says nothing.
bool OwnsAllBelow(const ManagedTable& table);

/// True for a folder of `table` that holds its own records, under a name that does not hide them.
bool IsMetadataFolder(const ManagedTable& table, std::string_view folder);

/// True for a partition, for Iceberg's data folder, and for a folder that is itself a marker. But for Delta's
/// random prefixes, any other folder of a managed table shows that table's markers in its own listing.
bool MayBeOwnedFromAbove(std::string_view folder);

/// The part of `key` that is a running job's staging folder, such as "table/_temporary/", or empty.
std::string_view StagingFolder(std::string_view key);

/// Why a partition is left alone while the staging folder at this URI is there.
inline std::string JobIsWriting(const std::string& staging) {
  return "a job is writing to " + staging + "; delete that folder if the job is dead";
}

/// The entry of `folders` for `folder`, or else for the nearest folder above it.
auto FindEnclosing(auto& folders, std::string_view folder) {
  while (true) {
    const auto found = folders.find(folder);
    if (found != folders.end() || folder.empty()) return found;
    folder = ParentFolder(folder);
  }
}

/// The managed tables that the keys under `root` reveal, in whatever order they come.
class ManagedTables {
 public:
  explicit ManagedTables(std::string root) : root_(std::move(root)) {}

  /// A marker that lies in a hidden folder, such as a job's scratch space, counts for nothing.
  void Note(std::optional<ManagedTable> table);

  /// For one that was found by other means than the keys.
  void Add(ManagedTable table);

  /// The outermost table that `folder` lies in, or null.
  const ManagedTable* OwnerOf(std::string_view folder) const;

  /// Those that lie in no other, in key order.
  std::vector<ManagedTable> Outermost() const;

 private:
  std::string root_;
  std::map<std::string, ManagedTable, std::less<>> tables_;
};

}  // namespace lakepack
