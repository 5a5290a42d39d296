#include <arrow/array.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>

#include "lakepack/base/error.h"
#include "lakepack/format/arrow/plain_types.h"
#include "lakepack/format/parquet/scan/row_reader.h"
#include "lakepack/format/parquet/verify/reference_reader.h"

namespace lakepack::pq {
namespace {

// Null if Arrow refuses.
auto Attempt(auto work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    return nullptr;
  }
}

std::string CompareBatches(const arrow::RecordBatch& original, const arrow::RecordBatch& widened) {
  for (const std::string& name : original.schema()->field_names()) {
    if (!widened.GetColumnByName(name)) return "the column " + name + " is missing";
  }
  for (int i = 0; i < widened.num_columns(); ++i) {
    const auto before = original.GetColumnByName(widened.column_name(i));
    const auto after = widened.column(i);
    const auto type = columnar::PlainType(after->type());
    const auto expected = before ? Attempt([&] { return columnar::CastTo(before, type); }) : nullptr;
    const bool same = before ? !expected || expected->Equals(columnar::CastTo(after, type),
                                                             arrow::EqualOptions().nans_equal(true))
                             : after->null_count() == after->length();
    if (!same) return "the column " + widened.column_name(i) + " differs";
  }
  return {};
}

}  // namespace

std::string CompareWidened(const Blob& original, const Blob& widened) {
  RowReader::Cursor next_original = Attempt([&] { return ReadAllRows(original); });
  RowReader::Cursor next_widened;
  columnar::Batch before;
  columnar::Batch after;
  while (next_original) {
    if (!before || before->num_rows() == 0) before = Attempt([&] { return next_original(); });
    if (!before) break;
    if (!next_widened) next_widened = ReadAllRows(widened);
    if (!after || after->num_rows() == 0) after = next_widened();
    if (!after) return "rows are missing";
    const int64_t count = std::min(before->num_rows(), after->num_rows());
    if (std::string difference = CompareBatches(*before->Slice(0, count), *after->Slice(0, count));
        !difference.empty())
      return difference;
    before = before->Slice(count);
    after = after->Slice(count);
  }
  return {};
}

}  // namespace lakepack::pq
