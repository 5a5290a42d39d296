#include "lakepack/base/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lakepack/base/error.h"

namespace lakepack {

void RefuseChoice(const std::string& text, std::span<const std::string_view> choices) {
  Require(choices.size() > 1, fmt::format("'{}' is not a choice; the only one is {}", text, choices.front()));
  throw Error(ErrorKind::kUsage,
              fmt::format("'{}' is not one of {} and {}", text,
                          fmt::join(choices.first(choices.size() - 1), ", "), choices.back()));
}

}  // namespace lakepack
