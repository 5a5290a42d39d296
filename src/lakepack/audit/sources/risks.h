#pragma once

#include "lakepack/audit/audit.h"
#include "lakepack/audit/measures/statistics.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

// The part of an audit that asks the journal and the buckets what a listing cannot show.

/// Notes in each table the names that lakepack has merged away, and that have come back.
void AddReturnedFiles(Run& run, const AuditOptions& options, LakeStatistics& statistics, Audit& audit);

/// True if one of its swaps has published its outputs, or may have, and not deleted their inputs.
bool HasDoubledRows(Run& run, const TableStatistics& table);

/// Adds the hazards of their buckets to the tables that are advised to be compacted, and to that advice.
void AddHazards(Run& run, bool reads_settings, Audit& audit);

}  // namespace lakepack
