#include <fmt/ranges.h>

#include "lakepack/base/units.h"
#include "lakepack/commands/prune.h"
#include "lakepack/report/phrases.h"
#include "lakepack/report/text.h"

namespace lakepack {

using Fate = Pruned::Fate;

std::string PlanText(const Prune& prune) {
  const PruneResult& plan = prune.plan();
  const uint64_t empty = plan.CountOf(Fate::kEmpty);
  std::string out;
  Line(out, "Plan for {}", prune.options().table.ToString());
  size_t rows = 0;
  for (const Pruned& partition : plan.partitions) {
    if (partition.fate == Fate::kEmpty && ++rows <= kMostRows)
      Line(out, "  {}  {}", fmt::join(partition.values, ", "), partition.location);
  }
  if (empty > kMostRows) Line(out, "  and {} more", FormatCount(empty - kMostRows));
  if (empty == 0) {
    Line(out, "Nothing to do among {}.", Counted(prune.partitions_seen(), "partition"));
  } else {
    Line(out, "Drop {} of {} from the catalog, for having no data. No file is touched.", FormatCount(empty),
         Counted(prune.partitions_seen(), "partition"));
  }
  if (const uint64_t recent = plan.CountOf(Fate::kRecent); recent > 0)
    Line(out, "Spared: {} made, touched or dated within --min-age.", Counted(recent, "empty partition"));
  if (const uint64_t failed = plan.CountOf(Fate::kFailed); failed > 0)
    Line(out, "Spared: {} that could not be listed.", Counted(failed, "partition"));
  return out;
}

std::string SummaryText(const PruneResult& result) {
  std::string out = "\n";
  Line(out, "Dropped {}.", Counted(result.CountOf(Fate::kDropped), "partition"));
  if (const uint64_t changed = result.CountOf(Fate::kChanged); changed > 0)
    Line(out, "Kept {} that gained data or changed meanwhile.", Counted(changed, "partition"));
  if (const uint64_t left = result.CountOf(Fate::kEmpty); left > 0)
    Line(out, "Stopped on request, with {} left.", FormatCount(left));
  if (!result.receipt.empty()) Line(out, "Their records are in {}", result.receipt);
  return out;
}

std::string ProblemsText(const PruneResult& result) {
  std::string out;
  for (const Pruned& partition : result.partitions) {
    if (partition.fate == Fate::kFailed)
      out += ErrorText(fmt::format("could not prune {}: {}", partition.location, partition.cause));
  }
  return out;
}

}  // namespace lakepack
