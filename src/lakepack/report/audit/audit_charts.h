#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lakepack/report/json_values.h"

namespace lakepack {

struct Rectangle {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

enum class Strips : uint8_t {
  kSquarest,  ///< Each along the shorter side of what is left. It suits weights that fall steeply.
  kRows,      ///< In reading order.
};

/// Tiles `area` with one rectangle for each weight, which must be above zero. They keep their order, and are
/// as near to square as that allows.
std::vector<Rectangle> LayOutTreemap(std::span<const double> weights, Rectangle area, Strips strips);

// Private to this folder. Each chart is the values that audit_page.html draws it from, with lengths in per
// cent.

/// Tables, and the partitions in them. Area is files. Neighbours share a tile where theirs would be too small
/// to see.
Json TreemapChart(const Audit& audit);

Json HistogramChart(const Measures& measures);

/// How many of today's files had been written by each date, and the trend from here. Null if no time is
/// known.
Json GrowthChart(const Audit& audit);

}  // namespace lakepack
