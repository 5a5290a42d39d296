#include "lakepack/format/arrow/arrow_input.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <fmt/format.h>
#include <parquet/arrow/writer.h>

#include "lakepack/base/error.h"
#include "lakepack/base/units.h"
#include "lakepack/format/arrow/plain_types.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::columnar {
namespace {

constexpr std::string_view kFileMagic = "ARROW1";
constexpr std::string_view kContinuation = "\xFF\xFF\xFF\xFF";

class CallingStream final : public arrow::io::InputStream {
 public:
  CallingStream(std::function<size_t(std::span<char>)> read, uint64_t largest)
      : read_(std::move(read)), largest_(largest) {
    start_.resize(read_(start_));
    if (start_.starts_with(kFileMagic)) start_.clear();
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    const std::span<char> room(static_cast<char*>(out), size);
    size_t count = start_.copy(room.data(), room.size());
    start_.erase(0, count);
    if (count < room.size()) count += read_(room.subspan(count));
    position_ += static_cast<int64_t>(count);
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    if (std::cmp_greater(size, largest_)) {
      return arrow::Status::Invalid("a batch is over the limit of ", FormatSize(largest_),
                                    "; send smaller ones, or raise --memory");
    }
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(size, ArrowPool()));
    ARROW_ASSIGN_OR_RAISE(const int64_t count, Read(size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(count));
    return std::shared_ptr<arrow::Buffer>(std::move(buffer));
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  const std::function<size_t(std::span<char>)> read_;
  const uint64_t largest_;
  std::string start_ = std::string(8, '\0');  // A file is a stream after these bytes.
  int64_t position_ = 0;
};

BatchSource SourceOf(std::shared_ptr<arrow::RecordBatchReader> reader) {
  return [reader = std::move(reader)] {
    Batch batch;
    Check(reader->ReadNext(&batch));
    if (batch) Check(batch->ValidateFull());
    return batch;
  };
}

// A safe cast may still round a float or drop a struct's field, which the way back shows.
std::shared_ptr<arrow::Array> CastExactly(const std::shared_ptr<arrow::Array>& values,
                                          const arrow::Field& field) {
  try {
    auto cast = CastTo(values, field.type());
    if (values->null_count() == values->length() || cast == values ||
        CastTo(cast, values->type())->Equals(values, arrow::EqualOptions().nans_equal(true)))
      return cast;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
  }
  ThrowBadInput(fmt::format("{} is {}, which --schema's {} cannot hold exactly", field.name(),
                            values->type()->ToString(), field.type()->ToString()));
}

Batch ConformBatch(const Batch& batch, const Schema& schema) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (int i = 0; i < batch->num_columns(); ++i) {
    const std::string& name = batch->column_name(i);
    if (batch->schema()->GetFieldIndex(name) != i) ThrowBadInput("it has two columns named " + name);
    if (schema && schema->GetFieldIndex(name) < 0) ThrowBadInput("the schema has no column " + name);
    std::shared_ptr<arrow::Array> values = batch->column(i);
    if (values->type_id() == arrow::Type::EXTENSION)
      values = static_cast<const arrow::ExtensionArray&>(*values).storage();
    fields.push_back(arrow::field(name, PlainType(values->type())));
    columns.push_back(CastTo(values, fields.back()->type()));
  }
  Batch plain = arrow::RecordBatch::Make(arrow::schema(fields), batch->num_rows(), columns);
  if (!schema) return plain;
  columns.clear();
  for (const auto& field : schema->fields()) {
    const auto values = plain->GetColumnByName(field->name());
    columns.push_back(values ? CastExactly(values, *field)
                             : Unwrap(arrow::MakeArrayOfNull(field->type(), batch->num_rows(), ArrowPool())));
  }
  return arrow::RecordBatch::Make(schema, batch->num_rows(), columns);
}

}  // namespace

BatchSource Import(ArrowArrayStream* stream) {
  return SourceOf(Unwrap(arrow::ImportRecordBatchReader(stream)));
}

BatchSource ReadIpc(std::function<size_t(std::span<char>)> read, uint64_t largest_message) {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = ArrowPool();
  options.use_threads = false;
  return SourceOf(Unwrap(arrow::ipc::RecordBatchStreamReader::Open(
      std::make_shared<CallingStream>(std::move(read), largest_message), options)));
}

bool StartsLikeIpc(std::string_view start) {
  return start.starts_with(kFileMagic) || start.starts_with(kContinuation);
}

Batch Slice(const Batch& batch, uint64_t first, uint64_t count) {
  return batch->Slice(static_cast<int64_t>(first), static_cast<int64_t>(count));
}

uint64_t BytesOfRows(const Batch& batch) {
  return arrow::util::ReferencedBufferSize(*batch).ValueOr(arrow::util::TotalBufferSize(*batch));
}

Blob ToScratchParquet(const Batch& batch, const Schema& schema) {
  if (batch->num_columns() == 0) ThrowBadInput("it has no columns");
  const Batch rows = ConformBatch(batch, schema);
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create(0, ArrowPool()));
  const auto properties = parquet::WriterProperties::Builder()
                              .memory_pool(ArrowPool())
                              ->disable_dictionary()
                              ->disable_statistics()
                              ->disable_write_page_index()
                              ->compression(arrow::Compression::UNCOMPRESSED)
                              ->build();
  const auto writer = Unwrap(
      parquet::arrow::FileWriter::Open(*rows->schema(), ArrowPool(), sink, properties,
                                       parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  Check(writer->WriteRecordBatch(*rows));
  Check(writer->Close());
  return Blob(std::string_view(*Unwrap(sink->Finish())));
}

}  // namespace lakepack::columnar
