#include "lakepack/api/distributed.h"
#include "lakepack/api/options.h"
#include "lakepack/api/runs.h"
#include "lakepack/commands/recover.h"
#include "lakepack/commands/undo.h"
#include "lakepack/report/audit/audit_report.h"
#include "lakepack/report/json.h"
#include "lakepack/report/text.h"

namespace lakepack {

namespace {

// Plans an operation and runs it. `summarise(operation, result, session, time)` gives what follows the plan.
template <typename Operation>
RunReport PlanAndRun(std::string_view command, const SessionSettings& settings, const auto& options,
                     bool dry_run, const std::stop_token& stop, auto summarise) {
  Session session(settings);
  Operation operation = [&] {
    const std::stop_callback while_planning(stop, [&] { session.Cancel(); });
    return Operation(session, options);
  }();
  if constexpr (std::is_same_v<Operation, Compaction>) {
    const std::stop_callback while_counting(stop, [&] { session.Cancel(); });
    if (dry_run) operation.CountDroppedRows();
  }
  session.ThrowIfCancelled();
  JsonReport document(command, {"plan", "result"});
  document.SetPlan(operation);
  const std::string plan = PlanText(operation);
  if (dry_run) return ReportOf(session, document, std::nullopt, plan);
  const std::stop_callback while_running(stop, [&] { session.RequestStop(); });
  const Duration before = session.elapsed();
  Observer silent;
  const RunResult result = operation.Run(silent);
  return ReportOf(session, document, result,
                  plan + summarise(operation, result, session, session.elapsed() - before));
}

}  // namespace

RunReport RunCompaction(const SessionSettings& settings, const CompactOptions& options, bool dry_run,
                        const std::stop_token& stop) {
  return PlanAndRun<Compaction>(
      "compact", settings, options, dry_run, stop,
      [](const Compaction& compaction, const RunResult& result, Session& session, Duration time) {
        return SummaryText(compaction, result, session.runtime().run_id, time);
      });
}

AuditReport RunAudit(const SessionSettings& settings, const AuditRequest& request,
                     const std::optional<Address>& address, const std::stop_token& stop) {
  // A saved listing is read with no request, so a cancelled session would not stop that.
  struct Watch final : Observer {
    explicit Watch(const Session& watched) : session(watched) {}
    void OnProgress(const FileTotals& /*done*/) override { session.ThrowIfCancelled(); }
    const Session& session;
  };
  Session session(settings);
  const std::stop_callback on_stop(stop, [&] { session.Cancel(); });
  Watch watch(session);
  AuditOptions options = OptionsOf(request, session);
  if (address) options.root = address;
  Audit audit = RunAudit(session, options, watch);
  AuditReport report{.warnings = audit.warnings,
                     .requests = ReportOf(session.requests(), audit.policy.prices),
                     .text = AuditText(audit),
                     .html = AuditHtml(audit),
                     .prometheus = AuditMetrics(audit)};
  for (const TableAudit& table : audit.tables) {
    TableReport& summary = report.tables.emplace_back(table.uri.ToString(), table.measures.files,
                                                      table.measures.bytes, table.alarms);
    for (const Finding& each : table.findings)
      summary.findings.push_back(
          {std::string(kFindingKindNames[each.kind]), each.evidence, each.fix, each.snippet, each.command});
  }
  JsonReport document("audit", {"tables"});
  document.SetAudit(std::move(audit));
  report.json = Finish(document, session, ExitCode::kDone);
  return report;
}

AuditReport Client::Audit(const AuditRequest& request, const std::stop_token& stop) const {
  return RunAudit(SettingsOf(settings_), request, std::nullopt, stop);
}

RunReport Client::Compact(const CompactRequest& request, const std::stop_token& stop) const {
  return Checked(RunCompaction(SettingsOf(settings_), OptionsOf(request), request.dry_run, stop),
                 settings_.check);
}

RunReport CompactFolder(const ClientSettings& settings, const CompactRequest& request,
                        const std::string& run_id, const std::stop_token& stop) {
  SessionSettings session = SettingsOf(settings);
  session.run_id = run_id;
  CompactOptions options = OptionsOf(request);
  options.filter.only_root = true;
  return RunCompaction(session, options, request.dry_run, stop);
}

RunReport Client::Repartition(const RepartitionRequest& request, const std::stop_token& stop) const {
  const auto summarise = [](const auto& repartition, const RunResult& result, Session& /*session*/,
                            Duration time) { return SummaryText(repartition, result, time); };
  return Checked(PlanAndRun<lakepack::Repartition>("repartition", SettingsOf(settings_), OptionsOf(request),
                                                   request.dry_run, stop, summarise),
                 settings_.check);
}

RunReport Client::Prune(const PruneRequest& request, const std::stop_token& stop) const {
  Session session(SettingsOf(settings_));
  const std::stop_callback on_stop(stop, [&] { session.RequestStop(); });
  lakepack::Prune prune(session, OptionsOf(request));
  JsonReport document("prune", {"plan", "result"});
  document.SetPlan(prune);
  const PruneResult result = request.dry_run ? prune.plan() : prune.Run();
  if (!request.dry_run) document.SetResult(result);
  const bool only_planned = request.dry_run && result.CountOf(Pruned::Fate::kFailed) == 0;
  const ExitCode code = only_planned ? ExitCode::kDone : result.exit_code();
  return Checked({.exit_code = static_cast<int>(code),
                  .run_id = session.runtime().run_id,
                  .requests = ReportOf(session.requests()),
                  .text = PlanText(prune) + (request.dry_run ? "" : SummaryText(result)),
                  .problems = ProblemsText(result),
                  .json = Finish(document, session, code)},
                 settings_.check);
}

RunReport Client::Recover(const RecoverRequest& request, const std::stop_token& stop) const {
  Session session(SettingsOf(settings_));
  const std::stop_callback on_stop(stop, [&] { session.RequestStop(); });
  const RunResult result =
      lakepack::Recover(session, {Address::Parse(request.uri), request.force, request.abandon});
  JsonReport document("recover", {"plan", "result"});
  return Checked(ReportOf(session, document, result, RecoverSummaryText(result)), settings_.check);
}

RunReport Client::Undo(const UndoRequest& request, const std::stop_token& stop) const {
  Session session(SettingsOf(settings_));
  const std::stop_callback on_stop(stop, [&] { session.RequestStop(); });
  lakepack::Undo undo(session, Address::Parse(request.uri), request.run_id, OptionsOf(request));
  JsonReport document("undo", {"plan", "result"});
  document.SetPlan(undo.plan());
  const std::string plan = PlanText(undo.plan(), request.run_id);
  if (request.dry_run) return ReportOf(session, document, std::nullopt, plan);
  const RunResult result = undo.Run();
  return Checked(
      ReportOf(session, document, result, plan + (undo.plan().partitions > 0 ? UndoSummaryText(result) : "")),
      settings_.check);
}

}  // namespace lakepack
