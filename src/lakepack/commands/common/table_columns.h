#pragma once

#include "lakepack/format/arrow/layout.h"
#include "lakepack/model/partition_spec.h"
#include "lakepack/runtime/run.h"

// A table's columns as a catalog has them.
namespace lakepack {

/// Those of a few Parquet files from all over the snapshot, the first and the last among them.
Schema SampleColumns(Run& run, ObjectStore& store, const Snapshot& snapshot);

/// As a catalog declares them, or else as strings, from the last folder.
Schema PartitionKeysOf(const Snapshot& snapshot);

Field ColumnOf(std::string name, columnar::ConstantType type);
Field KeyColumn(const PartitionTerm& term, Field source);

/// The statement that creates the table.
std::string DdlOf(const Uri& table, const Schema& columns, const Schema& keys);

}  // namespace lakepack
