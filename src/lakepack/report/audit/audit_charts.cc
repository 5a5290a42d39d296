#include "lakepack/report/audit/audit_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "lakepack/base/clock.h"
#include "lakepack/report/audit/audit_words.h"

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

namespace {

// In pixels, at the page's full width.
constexpr Rectangle kMap{.width = 1072, .height = 380};
constexpr double kHeading = 24;
constexpr double kSmallestTile = 320;

constexpr size_t kMostTablesInMap = 40;
constexpr double kLeastShareOfTable = 0.03;

constexpr uint32_t kMostBars = 45;

double Percent(double part, double whole) { return whole > 0 ? std::round(10'000 * part / whole) / 100 : 0; }

Json Placed(const Rectangle& tile, const Rectangle& area) {
  return {{"style", fmt::format("left:{}%;top:{}%;width:{}%;height:{}%", Percent(tile.x, area.width),
                                Percent(tile.y, area.height), Percent(tile.width, area.width),
                                Percent(tile.height, area.height))}};
}

struct Tile {
  std::string name;
  size_t members = 0;
  Measures measures;
  uint64_t alarms = 0;
};

size_t MedianBucket(const Measures& measures) {
  uint64_t passed = 0;
  return std::ranges::find_if(measures.histogram,
                              [&](uint64_t files) { return 2 * (passed += files) >= measures.files; }) -
         measures.histogram.begin();
}

Json ChartJson(const Tile& tile, const Rectangle& place, const Rectangle& area) {
  Json object = Placed(place, area);
  const std::string name = tile.members == 1
                               ? tile.name
                               : fmt::format("{} from {}", Counted(tile.members, "partition"), tile.name);
  object.update({{"name", name},
                 {"files", Counted(tile.measures.files, "file")},
                 {"size", FormatSize(tile.measures.bytes)},
                 {"bucket", MedianBucket(tile.measures)},
                 {"alarm", tile.alarms > 0},
                 {"labelled", place.width >= 110 && place.height >= 58}});
  return object;
}

Json PartitionTiles(const Audit& audit, const TableAudit& table, const Rectangle& area) {
  const double least_files =
      static_cast<double>(table.measures.files) * kSmallestTile / (area.width * area.height);
  std::vector<Tile> tiles;
  for (const PartitionAudit& partition : table.partitions) {
    const auto is_visible = [&](uint64_t files) { return static_cast<double>(files) >= least_files; };
    if (tiles.empty() || is_visible(tiles.back().measures.files) || is_visible(partition.measures.files))
      tiles.push_back({.name = PartitionName(table, partition)});
    ++tiles.back().members;
    tiles.back().measures += partition.measures;
    tiles.back().alarms += NeedsCompaction(partition.measures, audit.policy) ? 1 : 0;
  }
  std::vector<double> weights;
  for (const Tile& tile : tiles) weights.push_back(static_cast<double>(tile.measures.files));
  Json placed = Json::array();
  for (const auto& [tile, place] : std::views::zip(tiles, LayOutTreemap(weights, area, Strips::kRows)))
    placed.push_back(ChartJson(tile, place, area));
  return placed;
}

}  // namespace

Json TreemapChart(const Audit& audit) {
  std::vector<const TableAudit*> tables;
  for (const TableAudit& table : audit.tables) {
    if (table.measures.files > 0) tables.push_back(&table);
  }
  std::ranges::stable_sort(tables, std::greater(),
                           [](const TableAudit* table) { return table->measures.files; });
  const size_t left_out = tables.size() - std::min(tables.size(), kMostTablesInMap);
  tables.resize(tables.size() - left_out);
  double files = 0;
  for (const TableAudit* table : tables) files += static_cast<double>(table->measures.files);
  // A healthy table has so few files that it would not be seen.
  const double least =
      files * std::min(kLeastShareOfTable, 0.25 / static_cast<double>(std::max<size_t>(tables.size(), 1)));
  std::vector<double> weights;
  for (const TableAudit* table : tables)
    weights.push_back(std::max(least, static_cast<double>(table->measures.files)));
  Json placed = Json::array();
  for (const auto& [table, place] :
       std::views::zip(tables, LayOutTreemap(weights, kMap, Strips::kSquarest))) {
    Json& object = placed.emplace_back(Placed(place, kMap));
    object.update({{"name", TableName(audit, *table)},
                   {"files", Counted(table->measures.files, "file")},
                   {"tiles", PartitionTiles(
                                 audit, *table,
                                 {.width = place.width, .height = std::max(place.height - kHeading, 1.0)})}});
  }
  return {{"tables", std::move(placed)},
          {"left_out", left_out == 0 ? "" : Counted(left_out, "smaller table")}};
}

Json HistogramChart(const Measures& measures) {
  const double tallest = std::ranges::max(measures.histogram);
  Json bars = Json::array();
  for (size_t i = 0; i < measures.histogram.size(); ++i) {
    const uint64_t files = measures.histogram[i];
    bars.push_back({{"height", Percent(static_cast<double>(files), tallest)},
                    {"count", files == 0 ? "" : FormatCount(files)},
                    {"bound", i < kHistogramBounds.size() ? BucketBound(i) : ""},
                    {"healthy", i == kHealthyBucket}});
  }
  return bars;
}

Json GrowthChart(const Audit& audit) {
  std::map<uint32_t, uint64_t> by_day;
  for (const TableAudit& table : audit.tables) {
    for (const auto& [day, files] : table.files_by_day) by_day[day] += files;
  }
  by_day.erase(0);  // The time of a file whose time is not known.
  if (by_day.empty()) return nullptr;
  const uint32_t first = by_day.begin()->first;
  const uint32_t days = by_day.rbegin()->first - first + 1;
  const uint64_t step = CeilDiv(days, kMostBars);
  const uint64_t past = CeilDiv(days, step);
  std::vector<uint64_t> totals(past);
  for (const auto& [day, files] : by_day) totals[(day - first) / step] += files;
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  // A whole year ahead would flatten a short history, so the caption gives that.
  const uint64_t ahead = audit.measures.growing ? CeilDiv(past, 2) : 0;
  const double added = audit.measures.files_per_day.value_or(0) * static_cast<double>(step);
  for (uint64_t i = 0; i < ahead; ++i) totals.push_back(totals.back() + std::llround(added));
  const auto date = [&](uint64_t bars) {
    return FormatDate(FromEpochSeconds(static_cast<int64_t>(first + (bars * step) - 1) * 86'400));
  };
  Json bars = Json::array();
  for (size_t i = 0; i < totals.size(); ++i) {
    bars.push_back({{"height", Percent(static_cast<double>(totals[i]), static_cast<double>(totals.back()))},
                    {"projected", i >= past},
                    {"title", fmt::format("{}: {}", date(i + 1), Counted(totals[i], "file"))}});
  }
  return {{"bars", std::move(bars)},
          {"first", date(1)},
          {"last", date(totals.size())},
          {"tallest", Counted(totals.back(), "file")}};
}

}  // namespace lakepack
