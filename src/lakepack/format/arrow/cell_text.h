#pragma once

// Private to this folder: it includes Arrow.

#include <arrow/type_fwd.h>

#include <functional>

namespace lakepack::columnar {

/// Appends the value in one row of an array.
using CellWriter = std::function<void(int64_t row, std::string& out)>;

/// NaN and the infinities, which JSON lacks, are strings. So are decimals, which its readers would round.
CellWriter JsonWriterOf(const std::shared_ptr<arrow::Array>& array);

void AppendJsonString(std::string_view text, std::string& out);

/// Each value as text, with nulls kept. Instants are in UTC.
std::shared_ptr<arrow::StringArray> AsText(const std::shared_ptr<arrow::Array>& array);

}  // namespace lakepack::columnar
