#pragma once

#include "lakepack/audit/sources/statistics_collector.h"
#include "lakepack/catalog/glue/partition_locations.h"

namespace lakepack::glue {

/// Gives a collector of one table the files that the catalog's readers see, and compares the catalog with the
/// store. `on_listed` hears the size of each object. A partition that cannot be listed is added to the
/// warnings.
LakeStatistics CollectStatistics(Run& run, const Description& table,
                                 const std::function<StatisticsCollector()>& new_collector,
                                 const std::function<void(uint64_t)>& on_listed,
                                 std::vector<std::string>& warnings);

}  // namespace lakepack::glue
