#pragma once

#include "lakepack/base/names.h"
#include "lakepack/catalog/glue/partition_locations.h"
#include "lakepack/commands/common/run_result.h"
#include "lakepack/requests.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

struct PruneOptions {
  CatalogName table;
  std::vector<Comparison> where;
  /// A partition is spared if it was created since, or its folder was touched since, or its date is since.
  Duration min_age = std::chrono::days(7);
  PruneRequest request;  ///< As it was given. Its switches are read from here.
};

/// A partition of the catalog, and what became of it.
struct Pruned {
  enum class Fate : uint8_t {
    kEmpty,  ///< It is to be dropped.
    kDropped,
    kRecent,
    kChanged,  ///< It gained data or was altered after the plan, and stays.
    kFailed,
  };
  static constexpr auto kFateNames = NameEnum<Fate>("empty", "dropped", "recent", "changed", "failed");

  glue::Values values;
  std::string location;
  Fate fate = Fate::kEmpty;
  std::string cause;  ///< Of a failure.
};

struct PruneResult {
  std::vector<Pruned> partitions;  ///< All but those that have data.
  std::string receipt;             ///< Its URI, if anything was dropped.

  uint64_t CountOf(Pruned::Fate fate) const { return std::ranges::count(partitions, fate, &Pruned::fate); }
  /// Partly done if any could not be listed or dropped, or was not reached.
  ExitCode exit_code() const;
};

/// Drops from the catalog the partitions whose data is gone. It touches no data. Making one only plans.
class Prune {
 public:
  /// Throws kFailed for a table whose partitions the catalog does not decide.
  Prune(Run& run, PruneOptions options);

  const PruneOptions& options() const { return options_; }
  uint64_t partitions_seen() const { return seen_; }
  const PruneResult& plan() const { return plan_; }

  bool has_work() const { return plan_.CountOf(Pruned::Fate::kEmpty) > 0; }

  PruneResult Execute();

 private:
  Pruned Judge(const glue::Values& values, const glue::Storage& storage, std::optional<Time> created) const;
  void Drop(std::span<Pruned*> batch, const std::map<glue::Values, glue::PartitionEntry>& entries) const;

  Run& run_;
  const PruneOptions options_;
  const glue::Catalog catalog_;
  const glue::Description table_;
  uint64_t seen_ = 0;
  PruneResult plan_;
};

}  // namespace lakepack
