#include "lakepack/commands/recover.h"

#include <fmt/format.h>

#include "lakepack/commands/write/write.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/table/folder/journal/state_directory.h"
#include "lakepack/table/folder/listing/survey.h"
#include "lakepack/table/open_table.h"

namespace lakepack {

namespace {

// Local tables keep their spools beside them, so a prefix of several may have several places.
std::set<std::string> SpoolBasesOf(Session& session, const Address& address) {
  const Uri* root = address.folder();
  if (root == nullptr || !root->local()) return {SpoolBase(session, {})};
  std::vector<std::string> tables = SurveyFolders(session.tables(), *root, PartitionFilter::Nothing()).tables;
  const StateDirectory state(session.tables(), session.settings().state, *root, tables);
  // A table's first writer may have died before its first file.
  tables.insert(tables.end(), {root->prefix, root->prefix + "_/"});
  return {std::from_range, tables | std::views::transform([&](const std::string& table) {
                             return SpoolBase(session, state.NearbySpoolDir(table));
                           })};
}

bool IsAskedFor(const Address& asked, const Address& table) {
  if (asked.folder() == nullptr || table.folder() == nullptr) return asked.ToString() == table.ToString();
  return asked.folder()->Contains(*table.folder()) ||
         *table.folder() == asked.folder()->At(TableRoot(asked.folder()->prefix));
}

RunResult PublishSpools(Session& session, const RecoverOptions& options) {
  std::set<std::string> tables;
  for (const std::string& base : SpoolBasesOf(session, options.table))
    tables.merge(Spool::FindAbandoned(base, options.table.ToString()));
  RunResult run;
  for (const std::string& name : tables) {
    const Address table = Address::Parse(name);
    if (!IsAskedFor(options.table, table)) continue;
    try {
      auto [own, records, run_id] =
          TableWriter(session, {.table = table, .only_recovers = true, .publishes_overtaken = options.force})
              .Close(true);
      run.partitions.append_range(own.partitions | std::views::as_rvalue);
      run.warnings.append_range(own.warnings);
      run.records_published += records.recovered - records.repeated - records.unpublished;
    } catch (const Error& error) {
      run.warnings.push_back(
          fmt::format("a dead writer's records for {} wait in its spool: {}", name, error.what()));
    }
  }
  run.partly_done = !run.warnings.empty();
  return run;
}

}  // namespace

RunResult Recover(Session& session, const RecoverOptions& options) {
  RunResult run = PublishSpools(session, options);
  const std::unique_ptr<Table> table = OpenForRecovery(session.tables(), options.table);
  const std::vector<Uri> folders = table->FindInterrupted();
  if (!folders.empty()) {
    table->CheckWritable();
  } else if (const Uri* folder = options.table.folder(); folder != nullptr && !run.partly_done) {
    CheckExists(*folder);
  }

  const size_t first = run.partitions.size();
  run.partitions.resize(first + folders.size());
  // They wait for their leases side by side.
  ThreadPool drivers(session.runtime().concurrent() ? 64 : 0);
  drivers.ParallelFor(folders.size(), [&](size_t i) {
    PartitionResult& result = run.partitions[first + i] = {.uri = folders[i].ToString()};
    NoteProblem(result, [&] {
      if (session.stop_requested())
        throw Error(ErrorKind::kUnsettled, "interrupted before " + result.uri + " was settled");
      Recovery recovery =
          table->Recover(folders[i], options.force ? IfHeld::kTakeOver : IfHeld::kWait, options.abandon);
      result.recovered = std::move(recovery.settlement);
      if (!recovery.note.empty()) result.notes.push_back(std::move(recovery.note));
    });
  });
  RemoveExpired(*table, run);
  return run;
}

}  // namespace lakepack
