#pragma once

#include "lakepack/audit/findings/table_audit.h"

namespace lakepack {

/// The advice on a table's grain, as the flags of a repartitioning take it.
struct AdvisedLayout {
  std::string partition_by;
  std::vector<std::string>
      sort_by;  ///< The keys that are dropped, and then the timestamp, if a sample shows one.
};

/// Nothing if the table's own partitioning does as well.
std::optional<AdvisedLayout> AdviseLayout(const TableAudit& table);

}  // namespace lakepack
