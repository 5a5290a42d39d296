#pragma once

#include "lakepack/audit/audit.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// What a saved listing's bucket is called when no URI names it.
inline constexpr std::string_view kUnknownBucket = "BUCKET";

/// Reads a lake's keys from the store, an inventory or a saved listing. It sets the audit's root, source and
/// time, and adds to its warnings.
LakeStatistics CollectStatistics(Run& run, const AuditOptions& options, Audit& audit);

}  // namespace lakepack
