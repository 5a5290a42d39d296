#pragma once

#include <cstdint>
#include <span>
#include <vector>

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

}  // namespace lakepack
