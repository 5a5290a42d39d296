#pragma once

// Whole runs, which several entry points share.

#include <stop_token>

#include "lakepack/api/options.h"

namespace lakepack {

/// An `address` stands in for the request's URI.
AuditReport RunAudit(const SessionSettings& settings, const AuditRequest& request,
                     const std::optional<Address>& address, const std::stop_token& stop);

RunReport RunCompaction(const SessionSettings& settings, const CompactOptions& options, bool dry_run,
                        const std::stop_token& stop);

}  // namespace lakepack
