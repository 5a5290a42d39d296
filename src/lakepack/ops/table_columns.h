#pragma once

#include "lakepack/format/rows/layout.h"
#include "lakepack/format/shuffle/partition_spec.h"
#include "lakepack/format/text/schema.h"
#include "lakepack/ops/session.h"

// A table's columns as a catalog has them.
namespace lakepack {

/// Those of a few Parquet files from all over the snapshot, the first and the last among them.
txt::Schema SampleColumns(Session& session, ObjectStore& store, const Snapshot& snapshot);

/// As a catalog declares them, or else as strings, from the last folder.
txt::Schema PartitionKeysOf(const Snapshot& snapshot);

/// In any case, and with dots for a struct's field. Null if there is none.
const txt::Field* FindField(const txt::Schema& columns, const std::string& name);
/// Throws kUsage, with the columns that there are, if there is none. `flag` named it.
const txt::Field& RequireField(const txt::Schema& columns, const std::string& name, std::string_view flag);

txt::Field ColumnOf(std::string name, rows::ConstantType type);
txt::Field KeyColumn(const shuffle::PartitionTerm& term, txt::Field source);

/// The statement that creates the table.
std::string DdlOf(const Uri& table, const txt::Schema& columns, const txt::Schema& keys);

}  // namespace lakepack
