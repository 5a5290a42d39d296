#pragma once

#include <string_view>

#include "lakepack/model/partition_filter.h"

// What folder and file names mean in a plain table. A folder is a key that ends in a slash.

namespace lakepack {

/// The folder that holds lakepack's own state.
inline constexpr std::string_view kStateFolder = "_lakepack/";

/// The one that holds the images of pointer swaps, to which the catalog sends readers.
inline constexpr std::string_view kImagesFolder = "lakepack-images/";

/// Where in `key` the state folder begins, or npos.
size_t FindStateFolder(std::string_view key);

/// True if engines skip `path`: some part of it begins with _ or a dot, or it is only a folder's marker.
bool IsHidden(std::string_view path);

/// True if `path`, from a partition, can be neither data nor on its way to be: a folder's marker, or the
/// likes of _SUCCESS and checksums.
bool IsMarker(std::string_view path);

/// The table that `folder` belongs to: what is left after climbing out of key=value and dated folders, and
/// out of any other folder below them. It depends on the path alone, so that every run finds the same.
std::string_view TableRoot(std::string_view folder);

/// The partition that `folder` is, or is nested in: the path to its last key=value or dated folder, if it has
/// one.
std::string_view PartitionRoot(std::string_view folder);

/// True if a command that was given `root` has named the table of `folder`, and not only a prefix above it.
/// A folder that is nested in a partition is not the partition.
bool IsNamedBy(std::string_view root, std::string_view folder);

/// True for a key=value or dated folder, and for any below one.
inline bool IsInPartition(std::string_view folder) { return TableRoot(folder) != folder; }

/// The key and the value, unescaped, if a folder has such a name. Hive's default partition is null.
std::optional<std::pair<std::string, std::optional<std::string>>> ReadKeyValue(std::string_view name);

/// The values of key=value folders, unescaped. Dated folders give year, month, day, hour, minute and date.
PartitionValues ValuesOf(std::string_view folder);

/// Calls `visit(parent, name, path)` for each folder of `key`, outermost first, until it returns true.
void FindFolder(std::string_view key, auto visit) {
  for (size_t start = 0, end = key.find('/'); end != std::string_view::npos;
       start = end + 1, end = key.find('/', start)) {
    if (visit(key.substr(0, start), key.substr(start, end - start), key.substr(0, end + 1))) return;
  }
}

/// True for the names that Parquet writers use. Content, not this, decides what is merged.
bool IsNamedLikeParquet(std::string_view name);

}  // namespace lakepack
