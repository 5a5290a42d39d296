#include "lakepack/model/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack {

const Field* FindField(const Schema& columns, const std::string& name) {
  const std::string lowered = Lowercase(name);
  for (const Field& field : columns) {
    const std::string own = Lowercase(field.name);
    if (own == lowered) return &field;
    if (!lowered.starts_with(own + '.')) continue;
    if (const Field* inner = FindField(field.children, name.substr(own.size() + 1))) return inner;
  }
  return nullptr;
}

const Field& RequireField(const Schema& columns, const std::string& name, std::string_view flag) {
  constexpr size_t kMostNames = 30;
  if (const Field* field = FindField(columns, name)) return *field;
  throw Error(
      ErrorKind::kUsage,
      fmt::format(
          "{} names {}, which is no column or path key; the columns are {}", flag, name,
          fmt::join(columns | std::views::take(kMostNames) | std::views::transform(&Field::name), ", ")));
}

}  // namespace lakepack
