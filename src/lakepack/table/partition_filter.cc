#include "lakepack/table/partition_filter.h"

#include <fmt/format.h>

#include "lakepack/base/checksum.h"
#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack {

Shard Shard::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '/');
  const auto is_count = [](std::string_view part) { return IsDigits(part) && part.size() < 10; };
  if (parts.size() == 2 && std::ranges::all_of(parts, is_count)) {
    const Shard shard{std::stoull(std::string(parts[0])), std::stoull(std::string(parts[1]))};
    if (shard.index < shard.count) return shard;
  }
  throw Error(ErrorKind::kUsage,
              fmt::format("'{}' is not a shard; write I/N with I from 0 to N-1, like 0/4", text));
}

bool Shard::Holds(std::string_view path) const { return StableHash(path) % count == index; }

bool PartitionFilter::Selects(std::string_view path, const PartitionValues& values) const {
  const auto passes = [&](const Comparison& comparison) {
    const std::string key = Lowercase(comparison.name);
    if (for_reading && !Lowercase(fmt::format("/{}", path)).contains(fmt::format("/{}=", key))) return true;
    const auto found = values.find(key);
    return comparison.Matches(found == values.end() ? std::nullopt : found->second);
  };
  return shard.Holds(path) && (!only_root || path.empty()) && (!also || also(path)) &&
         std::ranges::all_of(where, passes);
}

}  // namespace lakepack
