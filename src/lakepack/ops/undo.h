#pragma once

#include <set>

#include "lakepack/ops/run_result.h"
#include "lakepack/ops/session.h"
#include "lakepack/table/hive/plain_table.h"

namespace lakepack {

struct UndoPlan {
  uint64_t partitions = 0;
  FileTotals outputs;                 ///< To be removed.
  FileTotals originals;               ///< To be brought back.
  uint64_t unsettled_partitions = 0;  ///< Whose files are not counted above.
};

/// Brings back the originals of a run that kept them, by the same swap that replaced them. Their bytes are
/// as they were. Their names are new, because a delete that is still on its way could match the old ones.
class Undo {
 public:
  /// Only plans. Throws kFailed unless the whole run can be undone.
  Undo(Session& session, const Uri& table, std::string run_id);

  const UndoPlan& plan() const { return plan_; }

  RunResult Run();

 private:
  struct Step {
    SwapPlan receipt;
    std::vector<SourceFile> outputs;  // Under its present name.
  };

  bool IsOfRun(const std::string& swap_id) const { return swap_id.substr(swap_id.find('-') + 1) == run_id_; }
  std::vector<std::string> SwapsIn(const std::string& folder) const;
  // Nothing if the swap is not in effect. Throws if it is, and cannot be undone.
  std::optional<Step> PlanStep(const Partition& partition, const std::string& swap_id) const;
  void UndoPartition(const std::string& folder, PartitionResult& result, StopCause& stopped);

  Session& session_;
  const std::string run_id_;
  PlainTable table_;
  Snapshot snapshot_;
  std::set<std::string> folders_;
  UndoPlan plan_;
};

}  // namespace lakepack
