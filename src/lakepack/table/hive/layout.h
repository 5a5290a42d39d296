#pragma once

#include <string_view>

#include "lakepack/table/partition_filter.h"

// What folder and file names mean in a plain table. A folder is a key that ends in a slash.

namespace lakepack {

/// The folder that holds lakepack's own state.
inline constexpr std::string_view kStateFolder = "_lakepack/";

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

/// The key and the value, unescaped, if a folder has such a name. Hive's default partition is null.
std::optional<std::pair<std::string, std::optional<std::string>>> ReadKeyValue(std::string_view name);

/// The values of key=value folders, unescaped. Dated folders give year, month, day, hour, minute and date.
PartitionValues ValuesOf(std::string_view folder);

/// True for the names that Parquet writers use. Content, not this, decides what is merged.
bool IsNamedLikeParquet(std::string_view name);

}  // namespace lakepack
