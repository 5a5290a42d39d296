#include "lakepack/audit/findings/advised_layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace lakepack {

std::optional<AdvisedLayout> AdviseLayout(const TableAudit& table) {
  if (!table.better_grain) return std::nullopt;
  const GrainAdvice& advice = *table.better_grain;
  const std::vector<std::string>& time_keys = table.partitioning.time_keys;
  const size_t steps = static_cast<size_t>(advice.grain) - static_cast<size_t>(table.partitioning.grain);
  std::vector<std::string> keys;
  if (advice.grain != Grain::kNone && time_keys.empty()) {
    keys.emplace_back(NameEnum<Grain>("", "date,hour", "date", "year,month", "year")[advice.grain]);
  } else if (advice.grain != Grain::kNone && steps < time_keys.size()) {
    keys.assign(time_keys.begin(), time_keys.end() - static_cast<ptrdiff_t>(steps));
  } else if (advice.grain != Grain::kNone) {
    keys.push_back(fmt::format("{}({})", kGrainNames[advice.grain], time_keys.front()));
  }
  for (const KeyValues& key : advice.kept) keys.push_back(key.name);
  AdvisedLayout layout{keys.empty() ? "none" : fmt::to_string(fmt::join(keys, ","))};
  for (const KeyValues& key : advice.dropped) layout.sort_by.push_back(key.name);
  if (table.sample && !table.sample->timestamp_column.empty())
    layout.sort_by.push_back(table.sample->timestamp_column);
  return layout;
}

}  // namespace lakepack
