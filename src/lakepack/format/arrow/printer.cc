#include "lakepack/format/arrow/printer.h"

#include <arrow/array.h>
#include <arrow/csv/writer.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "lakepack/base/text.h"
#include "lakepack/format/arrow/cell_text.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::columnar {
namespace {

// Text is made for this many rows at a time, which bounds its memory.
constexpr int64_t kRowsInPiece = 2048;

void ForEachPiece(const Batch& batch, const std::function<void(const Batch&)>& visit) {
  for (int64_t first = 0; first < batch->num_rows(); first += kRowsInPiece)
    visit(batch->Slice(first, kRowsInPiece));
}

class SinkStream final : public arrow::io::OutputStream {
 public:
  explicit SinkStream(Printer::Sink sink) : sink_(std::move(sink)) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    sink_({static_cast<const char*>(data), static_cast<size_t>(size)});
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  Printer::Sink sink_;
  int64_t position_ = 0;
};

class ArrowPrinter final : public Printer {
 public:
  ArrowPrinter(const Schema& schema, Sink sink)
      : writer_(Unwrap(arrow::ipc::MakeStreamWriter(std::make_shared<SinkStream>(std::move(sink)), schema))) {
  }

  void Print(const Batch& batch) override { Check(writer_->WriteRecordBatch(*batch)); }
  void Finish() override { Check(writer_->Close()); }

 private:
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

// Text is quoted, so that an empty string differs from null.
class CsvPrinter final : public Printer {
 public:
  CsvPrinter(const Schema& schema, Sink sink) {
    arrow::FieldVector fields;
    for (const auto& field : schema->fields())
      fields.push_back(IsBare(*field->type()) ? field : field->WithType(arrow::utf8()));
    schema_ = arrow::schema(std::move(fields));
    writer_ = Unwrap(arrow::csv::MakeCSVWriter(std::make_shared<SinkStream>(std::move(sink)), schema_));
  }

  void Print(const Batch& batch) override {
    ForEachPiece(batch, [&](const Batch& piece) {
      arrow::ArrayVector columns;
      for (const auto& column : piece->columns())
        columns.push_back(IsBare(*column->type()) ? column : AsText(column));
      Check(writer_->WriteRecordBatch(
          *arrow::RecordBatch::Make(schema_, piece->num_rows(), std::move(columns))));
    });
  }

 private:
  static bool IsBare(const arrow::DataType& type) {
    return arrow::is_numeric(type) || arrow::is_decimal(type) || type.id() == arrow::Type::BOOL ||
           type.id() == arrow::Type::DATE32;
  }

  Schema schema_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

class JsonLinesPrinter final : public Printer {
 public:
  explicit JsonLinesPrinter(Sink sink) : sink_(std::move(sink)) {}

  void Print(const Batch& batch) override {
    ForEachPiece(batch, [&](const Batch& piece) {
      const CellWriter write = JsonWriterOf(Unwrap(piece->ToStructArray()));
      std::string text;
      for (int64_t row = 0; row < piece->num_rows(); ++row) {
        write(row, text);
        text += '\n';
      }
      sink_(text);
    });
  }

 private:
  Sink sink_;
};

// The first rows set the widths. A longer value later pushes its line out, and is never cut.
class TablePrinter final : public Printer {
 public:
  TablePrinter(Schema schema, Sink sink) : schema_(std::move(schema)), sink_(std::move(sink)) {}

  void Print(const Batch& batch) override {
    ForEachPiece(batch, [&](const Batch& piece) {
      std::vector<Line> lines(piece->num_rows());
      for (const auto& column : piece->columns()) {
        const std::shared_ptr<arrow::StringArray> texts = AsText(column);
        for (int64_t row = 0; row < piece->num_rows(); ++row)
          lines[row].push_back(texts->IsNull(row) ? "NULL" : Printable(texts->GetView(row)));
      }
      Write(std::move(lines));
    });
  }

  void Finish() override { Write({}); }

 private:
  using Line = std::vector<std::string>;
  static constexpr size_t kWidestColumn = 60;

  void Write(std::vector<Line> lines) {
    if (widths_.empty()) Begin(lines);
    std::string text;
    for (const Line& line : lines) {
      for (size_t i = 0; i < line.size(); ++i) {
        const arrow::DataType& type = *schema_->field(static_cast<int>(i))->type();
        const bool last = i + 1 == line.size();
        text += arrow::is_numeric(type) || arrow::is_decimal(type)
                    ? fmt::format("{:>{}}", line[i], widths_[i])
                    : fmt::format("{:<{}}", line[i], last ? 0 : widths_[i]);
        text += last ? "\n" : "  ";
      }
    }
    sink_(text);
  }

  void Begin(std::vector<Line>& lines) {
    Line names;
    Line rules;
    for (const auto& field : schema_->fields()) {
      size_t width = names.emplace_back(Printable(field->name())).size();
      for (const Line& line : lines)
        width = std::max(width, std::min(line[widths_.size()].size(), kWidestColumn));
      rules.emplace_back(widths_.emplace_back(width), '-');
    }
    lines.insert(lines.begin(), {names, rules});
  }

  const Schema schema_;
  Sink sink_;
  std::vector<size_t> widths_;
};

}  // namespace

std::unique_ptr<Printer> Printer::Make(PrintFormat format, const Schema& schema, Sink sink) {
  switch (format) {
    case PrintFormat::kArrow:
      return std::make_unique<ArrowPrinter>(schema, std::move(sink));
    case PrintFormat::kCsv:
      return std::make_unique<CsvPrinter>(schema, std::move(sink));
    case PrintFormat::kJsonLines:
      return std::make_unique<JsonLinesPrinter>(std::move(sink));
    default:
      return std::make_unique<TablePrinter>(schema, std::move(sink));
  }
}

}  // namespace lakepack::columnar
