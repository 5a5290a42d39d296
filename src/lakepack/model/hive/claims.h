#pragma once

#include <map>

#include "lakepack/model/snapshot.h"

namespace lakepack {

// Signs that something depends on a folder's files, short of a known table format's layout, which markers.h
// has. The files can still be read as they lie.

inline constexpr std::string_view kIgnoreMarker = ".lakepackignore";

/// The claim that the folders of `key` make, such as a hidden folder of manifests.
std::optional<ManagedTable> ClaimByFolder(std::string_view key);

/// The claim that the last part of `key` makes, such as a .lakepackignore or a manifest.
std::optional<ManagedTable> ClaimByFile(std::string_view key);

/// True for what table formats call the folders of their records, such as "manifests" or "snapshots".
bool IsNamedLikeMetadata(std::string_view folder_name);

/// Whether the claim reaches `folder`. One that is only likely a table format's reaches its partitions and
/// the likes of data/, and no folder that has a name of its own, which is another table.
bool Covers(const ManagedTable& claim, std::string_view folder);

/// Notes the claim in `evidence`, if it is the strongest so far.
void AddClaim(const ManagedTable& claim, const Uri& store, FolderEvidence& evidence);

/// The claims that the keys under `root` make, in whatever order they come.
class Claims {
 public:
  explicit Claims(std::string root) : root_(std::move(root)) {}

  /// A marker that lies in a hidden folder, such as a job's scratch space, counts for nothing.
  void Note(std::optional<ManagedTable> claim);
  /// For one that was found by other means than the keys.
  void Add(ManagedTable claim);

  /// Call it for each folder that holds data, once all is noted. A folder named "snapshots" may be a table
  /// itself, so it makes a claim only if data lies beside it.
  void Confirm(std::string_view data_folder);

  /// The strongest on `folder`, and of those the outermost. Null if there is none.
  const ManagedTable* On(std::string_view folder) const;

 private:
  struct Entry {
    ManagedTable claim;
    bool is_confirmed = false;
  };

  std::string root_;
  std::multimap<std::string, Entry, std::less<>> entries_;  // One of each kind for a folder.
};

}  // namespace lakepack
