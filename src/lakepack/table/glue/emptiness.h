#pragma once

#include "lakepack/store/object_store.h"

namespace lakepack::glue {

/// Nothing if the folder holds more than markers, and else the time of the newest of those, or 1970. It
/// throws if the listing fails.
std::optional<Time> EmptySince(ObjectStore& store, const std::string& folder);

}  // namespace lakepack::glue
