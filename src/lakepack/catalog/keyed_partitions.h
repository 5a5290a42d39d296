#pragma once

// Partitions that a log or a catalog gives by their values. Wherever their files lie, a snapshot has each
// in the folder that Hive would have given it, so that all else can go by folders.

#include <span>

#include "lakepack/model/partition_filter.h"
#include "lakepack/model/snapshot.h"

namespace lakepack {

using NullableValues = std::vector<std::optional<std::string>>;

/// As in "day=1/hour=2/". There is a value for each key.
std::string PathOf(const Schema& keys, const NullableValues& values);

/// The values that a path begins with, if it has them all.
std::optional<NullableValues> ValuesIn(const Schema& keys, std::string_view path);

/// Throws kUsage if a condition names no key, unless the filter leaves those to a reader.
void CheckKeys(const PartitionFilter& filter, const Schema& keys, const std::string& table);

/// Throws kUsage if a literal does not fit the values that a key of the type string has at these paths.
void CheckLiterals(const PartitionFilter& filter, const Schema& keys, const std::vector<std::string>& paths);

/// Whether the filter takes the partition at `path`. Values compare as their keys' types do.
bool Selects(const PartitionFilter& filter, const Schema& keys, std::string_view path);

}  // namespace lakepack
