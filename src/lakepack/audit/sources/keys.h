#pragma once

#include "lakepack/audit/audit.h"
#include "lakepack/runtime/observer.h"
#include "lakepack/runtime/session.h"

namespace lakepack {

/// What a saved listing's bucket is called when no URI names it.
inline constexpr std::string_view kUnknownBucket = "BUCKET";

/// Reads a lake's keys from the store, an inventory or a saved listing. It sets the audit's root, source and
/// time, and adds to its warnings.
Census TakeCensus(Session& session, const AuditOptions& options, Observer& observer, Audit& audit);

}  // namespace lakepack
