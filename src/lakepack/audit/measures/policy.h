#pragma once

#include "lakepack/plan/prices.h"
#include "lakepack/plan/selection.h"

namespace lakepack {

/// How much time a partition covers.
enum class Grain : uint8_t { kMinute, kHour, kDay, kMonth, kYear, kNone };
inline constexpr auto kGrainNames = NameEnum<Grain>("minute", "hour", "day", "month", "year", "none");

/// What an audit judges and prices a table by.
struct AuditPolicy {
  SizePolicy sizes;
  uint64_t alarm_files = 100;  ///< A partition with more small files than this needs compaction.
  Grain query_grain = Grain::kDay;
  Prices prices;
  double gets_per_file = 1;
  std::optional<double> scans_per_month;
};

}  // namespace lakepack
