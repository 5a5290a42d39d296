#pragma once

// What --register does: it enters a table of Parquet files in the Glue catalog.

#include "lakepack/catalog/address.h"
#include "lakepack/commands/common/run_result.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// Throws unless the name is free, or is that of a Parquet table at `location`.
void CheckRegistrable(Run& run, const CatalogName& name, const Uri& location);

/// Creates the table if it is absent, and adds the partitions of `written` that it lacks, unless the run left
/// work undone. The types of the columns and keys that are `known` come before those of the files. A failure
/// is noted in the run.
void Register(Run& run, const CatalogName& name, const Address& written, const TableMetadata& known,
              RunResult& run_result);

}  // namespace lakepack
