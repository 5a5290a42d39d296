#include "lakepack/ops/recover.h"

#include "lakepack/ops/open_table.h"

namespace lakepack {

RunResult Recover(Session& session, const RecoverOptions& options) {
  const std::unique_ptr<Table> table = OpenForRecovery(session.tables(), options.table);
  const std::vector<Uri> folders = table->FindInterrupted();
  if (!folders.empty()) {
    table->CheckWritable();
  } else if (const Uri* folder = options.table.folder()) {
    CheckExists(*folder);
  }

  RunResult run{.partitions = std::vector<PartitionResult>(folders.size())};
  // They wait for their leases side by side.
  ThreadPool drivers(session.runtime().concurrent() ? 64 : 0);
  drivers.ParallelFor(folders.size(), [&](size_t i) {
    PartitionResult& result = run.partitions[i] = {.uri = folders[i].ToString()};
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
