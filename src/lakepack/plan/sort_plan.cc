#include "lakepack/plan/sort_plan.h"

#include <algorithm>
#include <numeric>

namespace lakepack {

std::vector<Stretch> PlanSort(std::span<const KeyedFile> files) {
  std::vector<size_t> order(files.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return std::tie(files[i].first_key, files[i].last_key); });
  std::vector<Stretch> stretches;
  bool is_open = false;
  std::string_view reached;
  for (size_t turn = 0; turn < order.size(); ++turn) {
    const KeyedFile& file = files[order[turn]];
    const bool overlaps = file.first_key < reached ||
                          (turn + 1 < order.size() && files[order[turn + 1]].first_key < file.last_key);
    reached = std::max<std::string_view>(reached, file.last_key);
    const bool fits = file.is_sorted && !overlaps;
    const bool stays = fits && !file.is_small;
    if (stays || !is_open) stretches.emplace_back();
    is_open = !stays;
    Stretch& stretch = stretches.back();
    stretch.files.push_back(order[turn]);
    if (stretch.files.size() > 1) stretch.way = std::max(stretch.way, Stretch::Way::kMerge);
    if (!fits) stretch.way = Stretch::Way::kSort;
  }
  return stretches;
}

}  // namespace lakepack
