#pragma once

#include <ranges>

#include "lakepack/catalog/address.h"
#include "lakepack/commands/common/run_result.h"
#include "lakepack/runtime/session.h"

namespace lakepack {

struct UndoOptions {
  HazardSet accept;
  bool assume_plain = false;
};

struct UndoPlan {
  Hazards hazards;
  HazardSet accepted;
  uint64_t appends = 0;  ///< The swaps of a write that only added rows, which stay.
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
  Undo(Session& session, const Address& table, const std::string& run_id, const UndoOptions& options = {});

  const UndoPlan& plan() const { return plan_; }

  void AcceptHazards() { plan_.accepted.insert_range(std::views::keys(plan_.hazards)); }

  /// Throws kFailed unless the plan's hazards are accepted.
  RunResult Run();

 private:
  class Place;

  std::vector<std::shared_ptr<Place>> places_;

  UndoPlan plan_;
};

}  // namespace lakepack
