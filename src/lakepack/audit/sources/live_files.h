#pragma once

// The part of an audit that asks logs and catalogs which files count.

#include "lakepack/audit/audit.h"
#include "lakepack/runtime/observer.h"
#include "lakepack/runtime/session.h"

namespace lakepack {

/// For an address that is no folder. As TakeCensus.
Census TakeCensusByName(Session& session, const AuditOptions& options, Observer& observer, Audit& audit);

/// Counts again, from their live files, the tables whose format lakepack reads. One that cannot be read stays
/// approximate, with a warning.
void CountLiveFiles(Session& session, const AuditOptions& options, Census& census, Audit& audit);

}  // namespace lakepack
