#include "lakepack/audit/audit.h"

#include <algorithm>

namespace lakepack {

std::vector<Audit::Ranked> Audit::RankedFindings() const {
  std::vector<Ranked> ranked;
  for (const TableAudit& table : tables) {
    for (const Finding& finding : table.findings) ranked.push_back({&table, &finding});
  }
  std::ranges::stable_sort(ranked, IsMoreUrgent,
                           [](const Ranked& each) -> const Finding& { return *each.finding; });
  return ranked;
}

}  // namespace lakepack
