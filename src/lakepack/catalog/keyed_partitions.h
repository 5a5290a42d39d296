#pragma once

// Partitions that a log or a catalog gives by their values.

#include <span>

#include "lakepack/model/partition_filter.h"
#include "lakepack/model/snapshot.h"

namespace lakepack {

using NullableValues = std::vector<std::optional<std::string>>;

/// The values that a path begins with, if it has them all.
std::optional<NullableValues> ValuesIn(const Schema& keys, std::string_view path);

/// Throws kUsage if a condition names no key, unless the filter leaves those to a reader.
void CheckKeys(const PartitionFilter& filter, const Schema& keys, const std::string& table);

/// Throws kUsage if a literal does not fit the values that a key of the type string has in these partitions.
void CheckLiterals(const PartitionFilter& filter, std::span<const PartitionKey> partitions);

/// Whether the filter takes the partition. Values compare as their keys' types do.
bool Selects(const PartitionFilter& filter, const PartitionKey& key);

}  // namespace lakepack
