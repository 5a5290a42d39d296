#include "lakepack/report/audit/treemap.h"

#include <algorithm>
#include <numeric>

namespace lakepack {
namespace {

double Sum(std::span<const double> weights) { return std::accumulate(weights.begin(), weights.end(), 0.0); }

// The mean ratio of long side to short, if these areas share a strip of this length.
double Stretch(std::span<const double> areas, double length) {
  const double thickness = Sum(areas) / length;
  double total = 0;
  for (const double area : areas)
    total += std::max(area / (thickness * thickness), thickness * thickness / area);
  return total / static_cast<double>(areas.size());
}

}  // namespace

// Each strip takes tiles for as long as that squares them, and the last few rather than leave a sliver.
std::vector<Rectangle> LayOutTreemap(std::span<const double> weights, Rectangle area, Strips strips) {
  std::vector<double> areas(weights.begin(), weights.end());
  const double scale = area.width * area.height / Sum(weights);
  for (double& each : areas) each *= scale;
  std::vector<Rectangle> tiles;
  for (std::span<const double> rest = areas; !rest.empty();) {
    const bool upright = strips == Strips::kSquarest && area.width >= area.height;
    const double length = std::max(upright ? area.height : area.width, 1e-9);
    size_t count = 1;
    while (count < rest.size() &&
           Stretch(rest.first(count + 1), length) <= Stretch(rest.first(count), length))
      ++count;
    if (strips == Strips::kRows && 2 * Sum(rest.subspan(count)) < Sum(rest.first(count))) count = rest.size();
    const double thickness = Sum(rest.first(count)) / length;
    double along = 0;
    for (const double each : rest.first(count)) {
      const double side = each / thickness;
      tiles.push_back(upright ? Rectangle{area.x, area.y + along, thickness, side}
                              : Rectangle{area.x + along, area.y, side, thickness});
      along += side;
    }
    (upright ? area.x : area.y) += thickness;
    (upright ? area.width : area.height) -= thickness;
    rest = rest.subspan(count);
  }
  return tiles;
}

}  // namespace lakepack
