#pragma once

#include "lakepack/client.h"
#include "lakepack/ops/audit.h"
#include "lakepack/ops/compact.h"
#include "lakepack/ops/scan.h"

// The public requests, in the terms of the layers below. Each throws kUsage.

namespace lakepack {

SessionSettings SettingsOf(const ClientSettings& settings);
AuditOptions OptionsOf(const AuditRequest& request, Session& session);
CompactOptions OptionsOf(const CompactRequest& request);
ScanOptions OptionsOf(const ScanRequest& request);

RequestReport ReportOf(const RequestCounts& counts, const Prices& prices = {});

}  // namespace lakepack
