#include "lakepack/format/listing/inventory.h"

#include <arrow/adapters/orc/adapter.h>
#include <arrow/array.h>
#include <arrow/csv/reader.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>

#include <deque>
#include <numeric>

#include "lakepack/base/clock.h"
#include "lakepack/base/text.h"
#include "lakepack/format/parquet/arrow_bridge.h"
#include "lakepack/format/text/io/lines.h"

namespace lakepack {
namespace {

constexpr int64_t kBatchRows = 8192;
constexpr int64_t kLatestSecond = UINT32_MAX;

const arrow::Schema& WantedColumns() {
  static const arrow::Schema schema(
      {arrow::field("key", arrow::utf8()), arrow::field("size", arrow::int64()),
       arrow::field("last_modified_date", arrow::timestamp(arrow::TimeUnit::MILLI, "UTC")),
       arrow::field("is_latest", arrow::boolean()), arrow::field("is_delete_marker", arrow::boolean()),
       arrow::field("storage_class", arrow::utf8()),
       arrow::field("intelligent_tiering_access_tier", arrow::utf8())});
  return schema;
}

std::vector<std::string> WantedAmong(std::vector<std::string> names) {
  for (const char* needed : {"key", "size"}) {
    if (!std::ranges::contains(names, needed))
      ThrowBadInput(fmt::format("it has no {} field; add that to the inventory's configuration", needed));
  }
  std::erase_if(names, [](const std::string& name) { return WantedColumns().GetFieldIndex(name) < 0; });
  return names;
}

// Null if the batch has no such column.
template <typename Array>
std::shared_ptr<Array> ColumnOf(const arrow::RecordBatch& batch, const std::string& name) {
  const std::shared_ptr<arrow::Array> column = batch.GetColumnByName(name);
  if (column && column->type_id() != Array::TypeClass::type_id)
    ThrowBadInput(fmt::format("its {} field is of the type {}", name, column->type()->ToString()));
  return std::static_pointer_cast<Array>(column);
}

Time TimeAt(const arrow::TimestampArray& times, int64_t row) {
  constexpr std::array<int64_t, 4> kUnitsInSecond = {1, 1000, 1'000'000, 1'000'000'000};
  const auto unit = static_cast<const arrow::TimestampType&>(*times.type()).unit();
  return FromEpochSeconds(std::clamp<int64_t>(times.Value(row) / kUnitsInSecond.at(unit), 0, kLatestSecond));
}

void VisitBatches(arrow::RecordBatchReader& reader, bool url_encoded,
                  const std::function<void(std::span<const ListedKey>)>& visit) {
  int64_t rows_before = 0;
  while (const std::shared_ptr<arrow::RecordBatch> batch = Unwrap(reader.Next())) {
    const auto keys = ColumnOf<arrow::StringArray>(*batch, "key");
    const auto sizes = ColumnOf<arrow::Int64Array>(*batch, "size");
    const auto times = ColumnOf<arrow::TimestampArray>(*batch, "last_modified_date");
    const auto latest = ColumnOf<arrow::BooleanArray>(*batch, "is_latest");
    const auto deleted = ColumnOf<arrow::BooleanArray>(*batch, "is_delete_marker");
    const auto classes = ColumnOf<arrow::StringArray>(*batch, "storage_class");
    const auto tiers = ColumnOf<arrow::StringArray>(*batch, "intelligent_tiering_access_tier");
    std::vector<ListedKey> listed;
    std::deque<std::string> decoded;
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto has = [&](const auto& column) { return column && column->IsValid(row); };
      if ((has(latest) && !latest->Value(row)) || (has(deleted) && deleted->Value(row))) continue;
      if (!has(keys) || !has(sizes) || sizes->Value(row) < 0)
        ThrowBadInput(fmt::format("row {} has no key or no size", rows_before + row + 1));
      ListedKey& entry = listed.emplace_back(keys->GetView(row), sizes->Value(row));
      if (url_encoded) entry.key = decoded.emplace_back(UrlDecode(entry.key));
      if (has(times)) entry.modified = TimeAt(*times, row);
      if (has(classes)) entry.storage_class = classes->GetView(row);
      // The archive tiers of Intelligent-Tiering need a restore, as Glacier does.
      if (has(tiers) && tiers->GetView(row).ends_with("ARCHIVE")) entry.storage_class = "GLACIER";
    }
    visit(listed);
    rows_before += batch->num_rows();
  }
}

std::shared_ptr<arrow::RecordBatchReader> OpenCsv(const std::vector<std::string>& columns, const Blob& file) {
  // On one thread, Arrow knows the number of a row that it cannot read.
  const arrow::csv::ReadOptions read{.use_threads = false, .block_size = 512 << 10, .column_names = columns};
  auto convert = arrow::csv::ConvertOptions::Defaults();
  convert.check_utf8 = false;
  convert.null_values = {""};
  convert.include_columns = WantedAmong(columns);
  for (const auto& field : WantedColumns().fields()) convert.column_types[field->name()] = field->type();
  return Unwrap(arrow::csv::StreamingReader::Make(arrow::io::IOContext(ArrowPool()), OpenInflated(file), read,
                                                  arrow::csv::ParseOptions::Defaults(), convert));
}

void VisitParquet(const Blob& file, const std::function<void(std::span<const ListedKey>)>& visit) {
  parquet::ReaderProperties properties(ArrowPool());
  properties.enable_buffered_stream();
  parquet::ArrowReaderProperties options;
  options.set_batch_size(kBatchRows);
  options.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  Check(builder.Open(OpenBlob(file), properties));
  const auto reader = Unwrap(builder.memory_pool(ArrowPool())->properties(options)->Build());
  const std::shared_ptr<parquet::FileMetaData> metadata = reader->parquet_reader()->metadata();
  std::vector<std::string> names;
  for (int i = 0; i < metadata->num_columns(); ++i)
    names.push_back(metadata->schema()->Column(i)->path()->ToDotString());
  std::vector<int> columns;
  for (const std::string& name : WantedAmong(names)) columns.push_back(metadata->schema()->ColumnIndex(name));
  std::vector<int> row_groups(metadata->num_row_groups());
  std::ranges::iota(row_groups, 0);
  VisitBatches(*Unwrap(reader->GetRecordBatchReader(row_groups, columns)), false, visit);
}

}  // namespace

void ReadInventoryFile(const InventoryManifest& manifest, const Blob& file,
                       const std::function<void(std::span<const ListedKey>)>& visit) {
  if (manifest.format == InventoryManifest::Format::kParquet) {
    pq::ReadWithLibparquet([&] { VisitParquet(file, visit); });
  } else if (manifest.format == InventoryManifest::Format::kOrc) {
    const auto reader = Unwrap(arrow::adapters::orc::ORCFileReader::Open(OpenBlob(file), ArrowPool()));
    const std::vector<std::string> columns = WantedAmong(Unwrap(reader->ReadSchema())->field_names());
    VisitBatches(*Unwrap(reader->GetRecordBatchReader(kBatchRows, columns)), false, visit);
  } else if (Unwrap(OpenInflated(file)->Read(1))->size() > 0) {
    VisitBatches(*OpenCsv(manifest.csv_columns, file), true, visit);
  }
}

}  // namespace lakepack
