#include "lakepack/format/parquet/scan/footer_summary.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "lakepack/base/text.h"
#include "lakepack/format/parquet/arrow_bridge.h"
#include "lakepack/format/parquet/schema/footer.h"

namespace lakepack::pq {
namespace {

std::string Describe(const parquet::ColumnDescriptor& column) {
  std::string type = Lowercase(parquet::TypeToString(column.physical_type()));
  if (!column.logical_type()->is_none()) type += ' ' + column.logical_type()->ToString();
  return type;
}

}  // namespace

uint64_t TailLength(std::string_view last_bytes, const Limits& limits) {
  if (last_bytes.ends_with("PARE")) ThrowBadInput("it is encrypted");
  if (last_bytes.size() < kTailSize || !last_bytes.ends_with(kMagic))
    ThrowBadInput("it does not end as Parquet does");
  return CheckedFooterSize(last_bytes.substr(last_bytes.size() - kTailSize), limits) + kTailSize;
}

FooterSummary::FooterSummary(std::string_view tail) : footer_bytes(tail.size()) {
  ReadWithLibparquet([&] {
    auto length = static_cast<uint32_t>(tail.size() - kTailSize);
    const auto metadata = parquet::FileMetaData::Make(tail.data(), &length);
    created_by = metadata->created_by();
    if (const auto& pairs = metadata->key_value_metadata()) keys = pairs->keys();
    for (int i = 0; i < metadata->num_columns(); ++i) {
      const parquet::ColumnDescriptor& column = *metadata->schema()->Column(i);
      leaves.push_back({column.path()->ToDotString(), Describe(column), column.schema_node()->is_required()});
      const bool instant =
          column.logical_type()->is_timestamp() || column.physical_type() == parquet::Type::INT96;
      if (instant && timestamp_column.empty() && column.path()->ToDotVector().size() == 1)
        timestamp_column = column.name();
    }
    for (int i = 0; i < metadata->num_row_groups(); ++i) {
      const auto group = metadata->RowGroup(i);
      RowGroup& summary = row_groups.emplace_back(std::max<int64_t>(group->num_rows(), 0));
      for (int column = 0; column < group->num_columns(); ++column)
        summary.bytes += std::max<int64_t>(group->ColumnChunk(column)->total_compressed_size(), 0);
    }
  });
}

}  // namespace lakepack::pq
