#pragma once

#include "lakepack/audit/audit.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// Throws kUsage.
Grain ParseQueryGrain(const std::string& text);

/// Finds the tables under a root, and what is wrong with them. It only reads.
Audit RunAudit(Run& run, const AuditOptions& options);

}  // namespace lakepack
