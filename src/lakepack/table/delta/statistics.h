#pragma once

#include "lakepack/model/snapshot.h"
#include "lakepack/table/delta/actions.h"

namespace lakepack::delta {

/// The `stats` of an add, for the columns that the table keeps them for. Readers skip files by them, so all
/// bounds are left out if one is in doubt.
std::string StatisticsOf(const Blob& output, uint64_t rows, const TableMetadata& declared,
                         const Metadata& metadata);

}  // namespace lakepack::delta
