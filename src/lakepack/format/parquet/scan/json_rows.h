#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "lakepack/base/bytes/blob.h"

namespace lakepack::columnar {

/// Reads a Parquet file whose rows are a union of records, as in a Delta checkpoint. `visit` gets each value
/// that is not null, as JSON, with the name of its column. A map is a list of keys and values. Only the
/// leaves at or under the dotted `paths` are read. Throws kBadInput.
void ForEachJsonValue(const Blob& parquet, std::span<const std::string_view> paths,
                      const std::function<void(const std::string& column, std::string_view json)>& visit);

}  // namespace lakepack::columnar
