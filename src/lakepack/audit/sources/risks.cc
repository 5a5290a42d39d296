#include "lakepack/audit/sources/risks.h"

#include <fmt/format.h>

#include "lakepack/base/clock.h"
#include "lakepack/table/bucket_review.h"
#include "lakepack/table/folder/journal/state_directory.h"
#include "lakepack/table/folder/listing/folder_listing.h"
#include "lakepack/table/folder/swap/journalled_transaction.h"
#include "lakepack/table/folder/swap/lineage.h"

namespace lakepack {

void AddReturnedFiles(Run& run, const AuditOptions& options, LakeStatistics& statistics, Audit& audit) {
  constexpr size_t kFoldersAtOnce = 16;

  std::vector<std::pair<TableStatistics*, std::string>> folders;
  for (TableStatistics& table : statistics.tables) {
    for (const auto& [folder, has_newer] : table.mixed_folders) {
      if (has_newer || options.check || table.uri.local()) folders.emplace_back(&table, folder);
    }
  }
  std::mutex mutex;
  std::string failure;
  run.requests().ParallelFor(folders.size(), kFoldersAtOnce, [&](size_t i) {
    auto& [table, prefix] = folders[i];
    const Uri folder = table->uri.At(prefix);
    try {
      const std::vector<DataFile> returned =
          FindReturnedFiles(run, folder, ListDataFiles(run.StoreOf(folder), run.requests(), prefix));
      if (returned.empty()) return;
      const std::scoped_lock lock(mutex);
      table->returned +=
          {.folders = returned.size(), .files = returned.size(), .example = prefix + returned.front().name};
      table->refusal = "files that lakepack had merged away have come back";
    } catch (const Error& error) {
      if (options.check || (error.kind() != ErrorKind::kDenied && error.kind() != ErrorKind::kConflict))
        throw;
      const std::scoped_lock lock(mutex);
      failure = std::max<std::string>(failure, error.what());
    }
  });
  if (!failure.empty())
    audit.warnings.push_back("Could not tell from the receipts whether merged files have come back: " +
                             failure);
}

bool HasDoubledRows(Run& run, const TableStatistics& table) {
  if (table.open_swaps.folders == 0) return false;
  const StateDirectory state(run, run.settings().state, table.uri, {});
  // A swap that is still uploading has doubled nothing.
  return std::ranges::any_of(state.List(Area::kJournal), [&](const auto& entry) {
    return !SwapIdsIn(entry.second).empty() && state.JournalOf(entry.first).ReadState().phase != Phase::kIdle;
  });
}

void AddHazards(Run& run, bool reads_settings, Audit& audit) {
  BucketSettings settings(run);
  const auto compacts = [](const Finding& finding) {
    return finding.command.starts_with("lakepack compact");
  };
  for (TableAudit& table : audit.tables) {
    if (std::ranges::none_of(table.findings, compacts)) continue;
    if (reads_settings) {
      std::vector<Replaced> replaced = {
          {.folder = table.uri,
           .oldest = FromEpochSeconds((int64_t{table.files_by_day.begin()->first} + 1) * kSecondsInDay),
           .smallest = table.measures.median_size}};
      table.hazards.merge(settings.Review(replaced, /*deletes=*/!table.managed).hazards);
    }
    for (const auto& [hazard, sign] : table.hazards) {
      std::ranges::find_if(table.findings, compacts)->fix += fmt::format(
          " The command asks you to accept the hazard {}: {}", kHazardNames[hazard], Describe(hazard, sign));
    }
  }
}

}  // namespace lakepack
