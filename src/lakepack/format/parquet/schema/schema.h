#pragma once

#include <string_view>
#include <vector>

#include "lakepack/format/parquet/types.h"

namespace lakepack::pq {

/// The leaves of a footer's encoded list of schema elements. Throws kBadInput.
std::vector<Column> ParseSchema(std::string_view encoded);

}  // namespace lakepack::pq
