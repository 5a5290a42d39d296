#pragma once

#include "lakepack/audit/measures/measures.h"
#include "lakepack/audit/measures/statistics.h"

namespace lakepack {

/// A partition key that does not stand for time.
struct KeyValues {
  std::string name;
  uint64_t values = 0;
};

/// How a table is divided.
struct Partitioning {
  Grain grain = Grain::kNone;
  std::vector<std::string> time_keys;  ///< That make the grain, the coarsest first. Dated folders have none.
  std::vector<KeyValues> other_keys;   ///< The fewest values first.
  double days = 0;                     ///< That its partitions cover.
  uint64_t partitions = 0;
  uint64_t bytes = 0;
  uint64_t median_bytes = 0;  ///< Of a partition.

  double bytes_per_day() const { return days > 0 ? static_cast<double>(bytes) / days : 0; }
};

Partitioning ReadPartitioning(const TableStatistics& table);

/// True if the folder's path names a period of time, after which it takes no more files.
bool IsDated(std::string_view folder);

struct GrainAdvice {
  Grain grain = Grain::kNone;
  std::vector<KeyValues> kept;
  std::vector<KeyValues> dropped;  ///< They have too many values.
  uint64_t partitions = 0;
  uint64_t files = 0;
};

/// The finest division whose partitions can fill a file of the target size, and that is no finer than queries
/// filter. Nothing if the table's own does as well, or if it has too few partitions for that to matter.
std::optional<GrainAdvice> AdviseGrain(const Partitioning& partitioning, const AuditPolicy& policy);

}  // namespace lakepack
