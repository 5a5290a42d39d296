#pragma once

// The part of an audit that asks logs and catalogs which files count.

#include "lakepack/audit/audit.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// For an address that is no folder. As CollectStatistics.
LakeStatistics CollectByName(Run& run, const AuditOptions& options, Audit& audit);

/// Counts again, from their live files, the tables whose format lakepack reads. One that cannot be read stays
/// approximate, with a warning.
void CountLiveFiles(Run& run, const AuditOptions& options, LakeStatistics& statistics, Audit& audit);

}  // namespace lakepack
