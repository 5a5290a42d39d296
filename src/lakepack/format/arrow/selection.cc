#include "lakepack/format/arrow/selection.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>

#include "lakepack/format/arrow/column_test.h"
#include "lakepack/format/arrow/plain_types.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::rows {

void CheckComparison(const Schema& stored, const Comparison& comparison) {
  if (const auto field = stored->GetFieldByName(comparison.name))
    std::ignore = ColumnTest(comparison, *PlainType(field->type()));
}

Batch Select(const Batch& batch, const RowRanges& ranges, std::span<const Comparison> where) {
  if (where.empty() && ranges.size() == 1)
    return batch->Slice(static_cast<int64_t>(ranges[0].begin),
                        static_cast<int64_t>(ranges[0].end - ranges[0].begin));
  std::vector<uint8_t> keep(batch->num_rows());
  for (const RowRange& range : ranges) std::fill(keep.begin() + range.begin, keep.begin() + range.end, 1);
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (int i = 0; i < batch->num_columns(); ++i) {
    const auto& column = columns.emplace_back(CastTo(batch->column(i), PlainType(batch->column(i)->type())));
    fields.push_back(arrow::field(batch->column_name(i), column->type()));
    for (const Comparison& comparison : where) {
      if (comparison.name == batch->column_name(i))
        ColumnTest(comparison, *column->type()).Apply(*column, keep);
    }
  }
  const int64_t kept = std::ranges::count(keep, 1);
  if (kept < batch->num_rows()) {
    arrow::BooleanBuilder builder(ArrowPool());
    Check(builder.AppendValues(keep));
    const std::shared_ptr<arrow::Array> mask = Unwrap(builder.Finish());
    arrow::compute::ExecContext context(ArrowPool());
    for (auto& column : columns)
      column = Unwrap(arrow::compute::Filter(column, mask, arrow::compute::FilterOptions(), &context))
                   .make_array();
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), kept, std::move(columns));
}

}  // namespace lakepack::rows
