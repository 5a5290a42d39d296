#pragma once

#include "lakepack/catalog/glue/description.h"
#include "lakepack/table/table.h"

namespace lakepack::glue {

/// Stores the records of partitions as this run's receipt, in place of any earlier one, and returns its URI.
/// docs/formats.md describes it.
std::string WritePruneReceipt(Run& run, const Description& table, const std::vector<std::string>& records);

}  // namespace lakepack::glue
