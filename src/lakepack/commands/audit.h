#pragma once

#include "lakepack/audit/audit.h"
#include "lakepack/audit/findings/table_audit.h"
#include "lakepack/catalog/address.h"
#include "lakepack/runtime/observer.h"
#include "lakepack/runtime/session.h"

namespace lakepack {

// Each throws kUsage.
Grain ParseQueryGrain(const std::string& text);
Prices ReadPrices(Session& session, const std::string& file);

/// Finds the tables under a root, and what is wrong with them. It only reads.
Audit RunAudit(Session& session, const AuditOptions& options, Observer& observer);

}  // namespace lakepack
