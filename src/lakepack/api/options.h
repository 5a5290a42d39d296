#pragma once

#include "lakepack/client.h"
#include "lakepack/commands/audit.h"
#include "lakepack/commands/compact/compact.h"
#include "lakepack/commands/prune.h"
#include "lakepack/commands/repartition/repartition.h"
#include "lakepack/commands/scan/scan.h"
#include "lakepack/commands/undo.h"
#include "lakepack/commands/write/write.h"
#include "lakepack/report/json.h"

// The public requests, in the terms of the layers below. Each throws kUsage.

namespace lakepack {

SessionSettings SettingsOf(const ClientSettings& settings);
AuditOptions OptionsOf(const AuditRequest& request, Session& session);
CompactOptions OptionsOf(const CompactRequest& request);
ScanOptions OptionsOf(const ScanRequest& request);
RepartitionOptions OptionsOf(const RepartitionRequest& request);
PruneOptions OptionsOf(const PruneRequest& request);
WriteOptions OptionsOf(const WriteRequest& request);

UndoOptions OptionsOf(const UndoRequest& request);

/// Throws IncompleteError if the run left something undone, and `check` is on.
RunReport Checked(RunReport report, bool check);

RequestReport ReportOf(const RequestCounts& counts, const Prices& prices = {});
/// It finishes the document. A dry run has no result.
RunReport ReportOf(Session& session, JsonReport& document, const std::optional<RunResult>& result,
                   std::string text);
std::string Finish(JsonReport& document, Session& session, ExitCode code);

}  // namespace lakepack
