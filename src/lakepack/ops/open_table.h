#pragma once

#include "lakepack/table/table_reader.h"

namespace lakepack {

/// The tables at `uri`, to be changed in place, or in a copy at `output`.
std::unique_ptr<Table> OpenTable(const TableContext& context, const Uri& uri,
                                 const std::optional<Uri>& output = {});

/// The table at `uri`, to be read. Throws kFailed for a local path that is not a folder.
std::unique_ptr<TableReader> OpenReader(const TableContext& context, const Uri& uri);

/// Loads a snapshot. Throws kFailed if another system manages everything in it.
Snapshot LoadOrRefuse(Table& table, const PartitionFilter& filter);

/// Loads the one table that rows are to be added to, which may be absent. Throws kFailed if another system
/// manages it.
Snapshot LoadForWriting(Table& table);

/// Throws kFailed for a local path that is not a folder. A prefix in a bucket can only be empty.
void CheckExists(const Uri& uri);

}  // namespace lakepack
