#pragma once

#include "lakepack/audit/sources/census_taker.h"
#include "lakepack/catalog/glue/sites.h"

namespace lakepack::glue {

/// Gives a taker of one table the files that the catalog's readers see, and compares the catalog with the
/// store. `on_listed` hears the size of each object. A partition that cannot be listed is added to the
/// warnings.
Census TakeCensus(Run& run, const Description& table, const std::function<CensusTaker()>& new_taker,
                  const std::function<void(uint64_t)>& on_listed, std::vector<std::string>& warnings);

}  // namespace lakepack::glue
