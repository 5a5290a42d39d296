#include "lakepack/format/parquet/scan/json_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include "lakepack/format/arrow/cell_text.h"
#include "lakepack/format/arrow/plain_types.h"
#include "lakepack/format/arrow_io.h"
#include "lakepack/format/parquet/arrow_bridge.h"

namespace lakepack::columnar {
namespace {

std::vector<int> LeavesUnder(const parquet::SchemaDescriptor& schema,
                             std::span<const std::string_view> paths) {
  std::vector<int> leaves;
  for (int i = 0; i < schema.num_columns(); ++i) {
    const std::string leaf = schema.Column(i)->path()->ToDotString() + '.';
    if (std::ranges::any_of(paths,
                            [&](auto path) { return leaf.starts_with(path) && leaf[path.size()] == '.'; }))
      leaves.push_back(i);
  }
  return leaves;
}

}  // namespace

void ForEachJsonValue(const Blob& parquet, std::span<const std::string_view> paths,
                      const std::function<void(const std::string& column, std::string_view json)>& visit) {
  pq::ReadWithLibparquet([&] {
    parquet::ReaderProperties properties(ArrowPool());
    properties.enable_buffered_stream();
    parquet::ArrowReaderProperties options;
    options.set_batch_size(4096);
    options.set_pre_buffer(false);
    parquet::arrow::FileReaderBuilder builder;
    Check(builder.Open(OpenBlob(parquet), properties));
    const auto file = Unwrap(builder.memory_pool(ArrowPool())->properties(options)->Build());
    const std::vector<int> leaves = LeavesUnder(*file->parquet_reader()->metadata()->schema(), paths);
    if (leaves.empty()) return;
    const std::vector<int> groups(std::from_range, std::views::iota(0, file->num_row_groups()));
    const auto batches = Unwrap(file->GetRecordBatchReader(groups, leaves));
    std::string json;
    while (const std::shared_ptr<arrow::RecordBatch> batch = Unwrap(batches->Next())) {
      for (int i = 0; i < batch->num_columns(); ++i) {
        const auto values = CastTo(batch->column(i), PlainType(batch->column(i)->type()));
        const CellWriter write = JsonWriterOf(values);
        for (int64_t row = 0; row < values->length(); ++row) {
          if (values->IsNull(row)) continue;
          json.clear();
          write(row, json);
          visit(batch->column_name(i), json);
        }
      }
    }
  });
}

}  // namespace lakepack::columnar
