#pragma once

#include <string_view>

#include "lakepack/base/clock.h"

namespace lakepack {

/// An object, as a saved listing or an inventory gives it. The views last only for the call that passes it.
struct ListedKey {
  std::string_view key;
  uint64_t size = 0;
  Time modified;
  std::string_view storage_class;  ///< As S3 spells it, or empty if that is not known.
};

}  // namespace lakepack
