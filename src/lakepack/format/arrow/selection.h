#pragma once

#include "lakepack/base/row_range.h"
#include "lakepack/format/arrow/rows.h"
#include "lakepack/model/predicate.h"

namespace lakepack::rows {

/// Throws kUsage if the comparison cannot apply to its column. One that the schema lacks is all null.
void CheckComparison(const Schema& stored, const Comparison& comparison);

/// The rows of a batch that lie in `ranges` and pass every comparison. Columns that the batch lacks are not
/// tested.
Batch Select(const Batch& batch, const RowRanges& ranges, std::span<const Comparison> where);

}  // namespace lakepack::rows
