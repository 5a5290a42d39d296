#pragma once

#include <functional>
#include <map>
#include <optional>

#include "lakepack/base/predicate.h"

namespace lakepack {

/// A partition's values by lower-case key. A null is nothing.
using PartitionValues = std::map<std::string, std::optional<std::string>>;

/// One of `count` runs that divide the partitions between them.
struct Shard {
  uint64_t index = 0;
  uint64_t count = 1;

  /// Reads "I/N", where I counts from 0. Throws kUsage.
  static Shard Parse(std::string_view text);

  bool Holds(std::string_view path) const;
};

/// Which partitions a command takes.
struct PartitionFilter {
  std::vector<Comparison> where;
  Shard shard;
  bool only_root = false;  ///< No folder below the command's URI is taken.
  /// A condition on anything but a key=value folder below the URI is left to the reader, and passes here.
  bool for_reading = false;
  /// The files of nested folders count as their partition's, and are named by their paths from it.
  bool whole_partitions = false;
  bool for_writing = false;                         ///< The URI is one table, which need not exist yet.
  std::function<bool(std::string_view path)> also;  ///< A further test, if there is one.

  /// For a survey that needs only the tables, and so need not hold their files.
  static PartitionFilter Nothing() { return {.shard = {.index = 1, .count = 1}}; }

  /// `path` is relative to the command's URI, so that machines agree on it wherever they mount the table.
  /// A missing value counts as null.
  bool Selects(std::string_view path, const PartitionValues& values) const;
};

}  // namespace lakepack
