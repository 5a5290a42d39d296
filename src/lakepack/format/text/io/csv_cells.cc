#include "lakepack/format/text/io/csv_cells.h"

#include <arrow/csv/parser.h>

#include "lakepack/base/error.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::txt {

void Cells::Add(const CsvRecord& record) {
  starts_.push_back(record.text.data());
  records_.Append(record.text);
  records_.Append("\n");
}

void Cells::Parse() {
  arrow::csv::ParseOptions options;
  options.delimiter = separator_;
  options.quoting = separator_ != kHiveSeparator;
  options.newlines_in_values = true;
  const auto count = static_cast<int32_t>(rows());
  parser_ = std::make_shared<arrow::csv::BlockParser>(ArrowPool(), options, columns_, -1, count);
  uint32_t parsed = 0;
  Check(parser_->ParseFinal(records_.view(), &parsed));
  if (parser_->num_rows() != count || parsed != records_.size())
    ThrowBadInput("Arrow and lakepack divide it into other records; please report this");
  cells_.reserve(rows() * columns());
  for (int32_t column = 0; std::cmp_less(column, columns_); ++column) {
    Check(parser_->VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool quoted) {
      cells_.push_back({{reinterpret_cast<const char*>(data), size}, quoted});
      return arrow::Status::OK();
    }));
  }
}

}  // namespace lakepack::txt
