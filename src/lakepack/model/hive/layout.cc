#include "lakepack/model/hive/layout.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "lakepack/base/text.h"
#include "lakepack/model/partition_spec.h"
#include "lakepack/model/uri.h"

namespace lakepack {
namespace {

constexpr std::array<std::string_view, 5> kDateKeys = {"year", "month", "day", "hour", "minute"};

bool IsYear(std::string_view name) {
  return name.size() == 4 && IsDigits(name) && (name.starts_with("19") || name.starts_with("20"));
}

// Takes apart 2026, 2026-08, 2026-08-27, 2026-08-27-13 and 20260827.
std::vector<std::string_view> DateParts(std::string_view name) {
  std::vector<std::string_view> parts = Split(name, '-');
  if (name.size() == 8 && IsDigits(name)) parts = {name.substr(0, 4), name.substr(4, 2), name.substr(6)};
  const bool dated = IsYear(parts[0]) && parts.size() <= kDateKeys.size() &&
                     std::all_of(parts.begin() + 1, parts.end(),
                                 [](auto part) { return part.size() == 2 && IsDigits(part); });
  if (!dated) parts.clear();
  return parts;
}

struct Parts {
  std::string_view root;
  std::string_view partition;
  PartitionValues values;
};

Parts Read(std::string_view folder) {
  Parts reading{.root = folder, .partition = folder};
  std::vector<std::string_view> date;
  bool after_partition = false;
  for (const std::string_view name : Split(folder, '/')) {
    if (auto pair = ReadKeyValue(name)) {
      reading.values[Lowercase(pair->first)] = std::move(pair->second);
    } else if (auto parts = DateParts(name); !parts.empty()) {
      date = std::move(parts);
    } else if (after_partition && !date.empty() && date.size() < kDateKeys.size() && name.size() <= 2 &&
               IsDigits(name)) {
      date.push_back(name);
    } else {
      after_partition = false;
      continue;
    }
    reading.partition = folder.substr(0, name.data() - folder.data() + name.size() + 1);
    if (!std::exchange(after_partition, true)) reading.root = folder.substr(0, name.data() - folder.data());
  }
  for (size_t i = 0; i < date.size(); ++i) reading.values.try_emplace(std::string(kDateKeys.at(i)), date[i]);
  if (date.size() >= 3)
    reading.values.try_emplace("date", fmt::format("{}-{:0>2}-{:0>2}", date[0], date[1], date[2]));
  return reading;
}

}  // namespace

std::optional<std::pair<std::string, std::optional<std::string>>> ReadKeyValue(std::string_view name) {
  const size_t equals = name.find('=');
  if (equals == std::string_view::npos || equals == 0) return std::nullopt;
  std::optional<std::string> value;
  if (name.substr(equals + 1) != kNullPartition) value = PercentDecode(name.substr(equals + 1));
  return std::pair(PercentDecode(name.substr(0, equals)), std::move(value));
}

size_t FindStateFolder(std::string_view key) {
  size_t at = key.find(kStateFolder);
  while (at != std::string_view::npos && at > 0 && key[at - 1] != '/') at = key.find(kStateFolder, at + 1);
  return at;
}

bool IsHidden(std::string_view path) {
  if (path.ends_with("_$folder$")) return true;
  for (size_t start = 0; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const std::string_view name = path.substr(start, end - start);
    // Spark reads a folder such as _day=1, whose key begins with an underscore.
    const bool partition = end < path.size() && name.contains('=');
    if (name.starts_with('.') || (name.starts_with('_') && !partition)) return true;
    // Its rows are copies of another folder's.
    if (path.substr(start).starts_with(kImagesFolder)) return true;
    start = end + 1;
  }
  return false;
}

bool IsMarker(std::string_view path) {
  if (path.empty() || path.ends_with('/') || path.ends_with("_$folder$"))
    return !IsHidden(ParentFolder(path)) && !(path.ends_with('/') && IsHidden(path));
  return path == "_SUCCESS" || (!path.contains('/') && path.starts_with('.') && path.ends_with(".crc"));
}

std::string_view TableRoot(std::string_view folder) { return Read(folder).root; }

std::string_view PartitionRoot(std::string_view folder) { return Read(folder).partition; }

bool IsNamedBy(std::string_view root, std::string_view folder) {
  const Parts parts = Read(folder);
  return folder == root || (parts.root.size() <= root.size() && parts.partition == folder);
}

PartitionValues ValuesOf(std::string_view folder) { return Read(folder).values; }

bool IsNamedLikeParquet(std::string_view name) {
  const std::string lowered = Lowercase(name.substr(name.size() - std::min<size_t>(name.size(), 8)));
  return lowered.ends_with(".parquet") || lowered.ends_with(".parq") || lowered.ends_with(".pq");
}

}  // namespace lakepack
