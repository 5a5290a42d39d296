#pragma once

#include <string>
#include <vector>

#include "lakepack/base/names.h"

namespace lakepack {

enum class Transform : uint8_t { kIdentity, kYear, kMonth, kDay, kHour };
inline constexpr auto kTransformNames = NameEnum<Transform>("", "year", "month", "day", "hour");

/// One level of a table's folders.
struct PartitionTerm {
  std::string name;
  std::string source;
  Transform transform = Transform::kIdentity;
  bool from_path = false;  ///< The source is a key of the folder that a row comes from, and not a column.
};
using PartitionSpec = std::vector<PartitionTerm>;

/// Reads terms such as country, day(ts) or event_date=day(ts), with commas between, or else none. Throws
/// kUsage.
PartitionSpec ParsePartitionSpec(const std::string& text);
std::string ToString(const PartitionSpec& spec);

/// As in 2026, 2026-08, 2026-08-27 or 2026-08-27-13, in UTC. Throws kBadInput outside the years 0 to 9999.
std::string FormatPeriod(int64_t seconds, Transform transform);

/// As in key=value, escaped as Hive does it.
std::string FormatKeyValue(std::string_view key, const std::optional<std::string>& value);

/// The same as a folder's name. Throws kBadInput if it is too long.
std::string FolderName(std::string_view key, const std::optional<std::string>& value);

inline constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

}  // namespace lakepack
