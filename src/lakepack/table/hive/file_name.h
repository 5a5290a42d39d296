#pragma once

#include <optional>

#include "lakepack/table/census.h"

namespace lakepack {

/// What a file's name says of its format and its writer, with `written` as 0 if it holds no time. Nothing for
/// a name that no table's file has, such as a picture's.
std::optional<FileFacts> ReadFileName(std::string_view name);

}  // namespace lakepack
