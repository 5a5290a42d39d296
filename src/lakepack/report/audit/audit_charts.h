#pragma once

// Private to this folder. Each chart is the values that audit_page.html draws it from, with lengths in per
// cent.

#include "lakepack/report/json_values.h"

namespace lakepack {

/// Tables, and the partitions in them. Area is files. Neighbours share a tile where theirs would be too small
/// to see.
Json TreemapChart(const Audit& audit);

Json HistogramChart(const Measures& measures);

/// How many of today's files had been written by each date, and the trend from here. Null if no time is
/// known.
Json GrowthChart(const Audit& audit);

}  // namespace lakepack
