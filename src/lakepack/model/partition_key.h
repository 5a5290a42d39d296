#pragma once

#include <memory>

#include "lakepack/model/schema.h"

namespace lakepack {

/// The values of a partition, with the columns that give them their names and types.
struct PartitionKey {
  /// As in "day=1/hour=2/".
  std::string Path() const;

  std::shared_ptr<const Schema> columns;
  std::vector<std::optional<std::string>> values;  ///< One for each column, as text. A null is nothing.
};

}  // namespace lakepack
