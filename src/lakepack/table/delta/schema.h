#pragma once

#include "lakepack/model/snapshot.h"
#include "lakepack/table/delta/actions.h"

namespace lakepack::delta {

/// The table's columns and keys, with the names and ids of any column mapping. Throws kBadInput, also for a
/// type that lakepack does not know.
TableMetadata TableMetadataOf(const Metadata& metadata, const Protocol& protocol);

/// True if the table compares that column's strings otherwise than by their bytes. TableMetadataOf has
/// checked the schema.
bool IsCollated(const Metadata& metadata, const std::string& column);

}  // namespace lakepack::delta
