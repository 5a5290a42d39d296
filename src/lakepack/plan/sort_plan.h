#pragma once

#include <span>
#include <string>
#include <vector>

namespace lakepack {

/// What a look at its sort columns showed of a file.
struct KeyedFile {
  std::string first_key;  ///< The least, as bytes that compare as the rows do.
  std::string last_key;
  bool is_sorted = false;
  bool is_small = false;
};

/// Files whose keys no other file's lie among.
struct Stretch {
  enum class Way : uint8_t {
    kLeave,  ///< One file, which is in order.
    kMerge,  ///< Each is in order, and follows the last.
    kSort,
  };

  Way way = Way::kLeave;
  std::vector<size_t> files;  ///< By their keys.
};

/// The least work that puts files of one schema in order. A file that is not small is rewritten only if it is
/// out of order, or overlaps another.
std::vector<Stretch> PlanSort(std::span<const KeyedFile> files);

}  // namespace lakepack
