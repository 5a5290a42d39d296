#pragma once

#include <string>

#include "lakepack/audit/audit.h"

// An audit, for each kind of reader. Keys stay text in all of them.

namespace lakepack {

/// One screen, the worst first.
std::string AuditText(const Audit& audit);

/// One page, with no script and nothing to fetch. Its size does not grow with the number of partitions.
std::string AuditHtml(const Audit& audit);

/// Gauges for each table, in Prometheus's text format.
std::string AuditMetrics(const Audit& audit);

}  // namespace lakepack
