#include "lakepack/audit/measures/grain.h"

#include <cmath>

#include "lakepack/base/bytes/checksum.h"
#include "lakepack/base/clock.h"
#include "lakepack/base/text.h"
#include "lakepack/base/units.h"
#include "lakepack/model/hive/layout.h"

namespace lakepack {
namespace {

constexpr uint64_t kFewestPartitionsToMatter = 20;

double DaysIn(Grain grain) {
  constexpr std::array kDays = {1.0 / 1440, 1.0 / 24, 1.0, 365.0 / 12, 365.0};
  return kDays.at(static_cast<size_t>(grain));
}

struct Period {
  TimeInText start;
  std::vector<std::string> keys;

  Grain grain() const { return static_cast<Grain>(std::max(0, 5 - start.fields)); }
};

// A date in one value, as in dt=2026-08-27. A customer's number can look like one, but not often enough to
// matter.
std::optional<TimeInText> DateIn(std::string_view key, std::string_view value) {
  const std::optional<TimeInText> read = ReadTime(value);
  if (!read || (read->fields < 6 && read->length < value.size())) return std::nullopt;
  const bool year = key.ends_with("year") || key == "y" || key == "yr" || key == "yyyy";
  return read->fields > 1 || year ? read : std::nullopt;
}

// True if `key` names the field after a date's first `fields`, as hour does after a day.
bool Continues(std::string_view key, int fields) {
  constexpr std::array<std::array<std::string_view, 3>, 4> kNames = {
      {{"month", "m", "mm"}, {"day", "d", "dd"}, {"hour", "h", "hh"}, {"minute", "min", "mi"}}};
  if (fields > std::ssize(kNames)) return false;
  const auto& names = kNames.at(fields - 1);
  return key.ends_with(names[0]) || std::ranges::contains(names, key) || (fields == 3 && key == "hr");
}

std::optional<Period> PeriodOf(const PartitionValues& values) {
  std::optional<Period> period;
  for (const auto& [key, value] : values) {
    const std::optional<TimeInText> date = value ? DateIn(key, *value) : std::nullopt;
    if (date && (!period || date->fields > period->start.fields)) period = Period{*date, {key}};
  }
  while (period) {
    const auto next = std::ranges::find_if(values, [&](const auto& entry) {
      const auto& [key, value] = entry;
      return value && value->size() <= 2 && Continues(key, period->start.fields);
    });
    if (next == values.end()) break;
    const std::string so_far = FormatTime(period->start.time).substr(0, 2 + (3 * period->start.fields));
    const auto longer = ReadTime(so_far + (next->second->size() == 1 ? "0" : "") + *next->second);
    if (!longer || longer->fields == period->start.fields) break;
    period->start = *longer;
    period->keys.push_back(next->first);
  }
  return period;
}

// A coarser key beside the period's own, such as year beside date, divides nothing further.
bool RepeatsPeriod(const std::string& key, const std::optional<std::string>& value, const Period& period) {
  for (int fields = 1; fields < period.start.fields; ++fields) {
    if (Continues(key, fields)) return true;
  }
  return value && DateIn(key, *value);
}

// A long gap counts as no more than a week or one period, so that a stray partition of 1970 changes nothing.
double DaysCovered(std::vector<int64_t>& starts, Grain grain) {
  std::ranges::sort(starts);
  double days = DaysIn(grain);
  for (size_t i = 1; i < starts.size(); ++i)
    days += std::min(static_cast<double>(starts[i] - starts[i - 1]) / kSecondsInDay,
                     std::max(7.0, DaysIn(grain)));
  return days;
}

uint64_t CountDistinct(std::vector<uint64_t>& hashes) {
  std::ranges::sort(hashes);
  return std::ranges::unique(hashes).begin() - hashes.begin();
}

}  // namespace

Partitioning ReadPartitioning(const TableStatistics& table) {
  Partitioning found{.partitions = table.partitions.size()};
  std::vector<uint64_t> sizes;
  std::map<std::string, std::vector<uint64_t>> values_by_key;
  std::map<Grain, std::pair<uint64_t, std::vector<std::string>>> grains;
  std::vector<int64_t> starts;
  for (const PartitionStatistics& partition : table.partitions) {
    uint64_t& bytes = sizes.emplace_back();
    for (const FileFacts& file : partition.files) bytes += file.size;
    found.bytes += bytes;
    const PartitionValues values = ValuesOf(partition.folder);
    const std::optional<Period> period = PeriodOf(values);
    if (period) {
      auto& [count, keys] = grains[period->grain()];
      if (++count == 1 && Lowercase(partition.folder).contains(period->keys.front() + '='))
        keys = period->keys;
      starts.push_back(EpochSeconds(period->start.time));
    }
    for (const auto& [key, value] : values) {
      if (!period || !RepeatsPeriod(key, value, *period))
        values_by_key[key].push_back(StableHash(value.value_or("")));
    }
  }
  found.median_bytes = Median(std::move(sizes));
  for (const auto& [grain, seen] : grains) {
    if (2 * seen.first <= found.partitions) continue;
    found.grain = grain;
    found.time_keys = seen.second;
    found.days = DaysCovered(starts, grain);
  }
  for (auto& [key, hashes] : values_by_key) {
    if (2 * hashes.size() > found.partitions) found.other_keys.push_back({key, CountDistinct(hashes)});
  }
  std::ranges::stable_sort(found.other_keys, {}, &KeyValues::values);
  return found;
}

bool IsDated(std::string_view folder) { return PeriodOf(ValuesOf(folder)).has_value(); }

std::optional<GrainAdvice> AdviseGrain(const Partitioning& partitioning, const AuditPolicy& policy) {
  if (partitioning.partitions < kFewestPartitionsToMatter ||
      partitioning.median_bytes >= policy.sizes.small_limit())
    return std::nullopt;
  const auto files_in = [&](Grain grain) {
    const double bytes = grain == Grain::kNone ? static_cast<double>(partitioning.bytes)
                                               : partitioning.bytes_per_day() * DaysIn(grain);
    return bytes / static_cast<double>(policy.sizes.target_size);
  };
  GrainAdvice advice{.grain = std::max({Grain::kHour, policy.query_grain, partitioning.grain})};
  while (advice.grain != Grain::kNone && files_in(advice.grain) < 1)
    advice.grain = static_cast<Grain>(static_cast<int>(advice.grain) + 1);
  double ways = 1;
  for (const KeyValues& key : partitioning.other_keys) {
    const bool fits = key.values == 1 || ways * static_cast<double>(key.values) <= files_in(advice.grain);
    (fits ? advice.kept : advice.dropped).push_back(key);
    if (fits) ways *= static_cast<double>(key.values);
  }
  const double periods =
      advice.grain == Grain::kNone ? 1 : std::ceil(partitioning.days / DaysIn(advice.grain));
  advice.partitions = std::llround(periods * ways);
  advice.files = std::max(advice.partitions, CeilDiv(partitioning.bytes, policy.sizes.target_size));
  const bool unchanged = advice.grain == partitioning.grain && advice.dropped.empty() &&
                         (advice.grain != Grain::kNone || !advice.kept.empty());
  return unchanged || advice.partitions >= partitioning.partitions ? std::nullopt : std::optional(advice);
}

}  // namespace lakepack
