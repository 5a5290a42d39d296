#pragma once

#include "lakepack/audit/measures/statistics.h"
#include "lakepack/plan/compaction_plan.h"

namespace lakepack {

/// A stream: each shard closes a file at a fixed interval.
struct Cadence {
  double seconds = 0;  ///< 0 where only the names show a stream, and the times do not.
  uint64_t shards = 1;
};

/// Jobs that each write many files at once. The figures are those of the median job.
struct Jobs {
  uint64_t count = 0;
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t partitions = 1;
  bool share_an_id = false;  ///< Else they were told apart by time.
};

/// Small files that follow a large base.
struct Increments {
  FileTotals base;
  FileTotals changes;
  bool named_so = false;
};

/// What the names, times and sizes of a table's latest small files say of their writer. More than one may
/// hold.
struct WriterSigns {
  NameStyle style = NameStyle::kPlain;  ///< That most of them have.
  uint64_t files = 0;                   ///< That were looked at.
  uint64_t median_size = 0;
  Duration span{};
  std::optional<Cadence> cadence;
  std::optional<Jobs> jobs;
  std::optional<Increments> increments;
};

WriterSigns ReadWriterSigns(const TableStatistics& table, const SizePolicy& sizes);

}  // namespace lakepack
