#include "lakepack/model/snapshot.h"

#include <ranges>

#include "lakepack/model/partition_spec.h"

namespace lakepack {

std::string PartitionKey::Path() const {
  std::string path;
  for (const auto& [column, value] : std::views::zip(*columns, values))
    path += FormatKeyValue(column.name, value) + '/';
  return path;
}

}  // namespace lakepack
