#include "lakepack/format/parquet/merge/scratch_writer.h"

#include <ranges>

#include "lakepack/format/parquet/encoding/page.h"
#include "lakepack/format/parquet/encoding/rle.h"
#include "lakepack/format/parquet/thrift/thrift_writer.h"

namespace lakepack::pq {

ScratchWriter::ScratchWriter(const PhysicalSchema& schema, SpillWriter out)
    : schema_(schema), out_(std::move(out)) {
  out_.Append(kMagic);
}

void ScratchWriter::AddRowGroup(std::span<ColumnBuffer> columns, uint64_t rows) {
  if (rows == 0) return;
  RowGroup& group = row_groups_.emplace_back(rows);
  for (auto&& [column, entries] : std::views::zip(schema_.columns, columns)) {
    const uint64_t offset = out_.size();
    AddPage(column, entries);
    group.chunks.emplace_back(offset, out_.size() - offset, entries.definitions.size());
    for (Buffer* buffer : {&entries.repetitions, &entries.definitions, &entries.values}) buffer->Clear();
  }
}

Blob ScratchWriter::Finish(const std::vector<KeyValue>& keys) && {
  uint64_t rows = 0;
  for (const RowGroup& group : row_groups_) rows += group.rows;
  const auto describe = [](ThriftWriter& metadata, const Column& column, const Chunk& chunk) {
    metadata.I32(1, column.type);
    metadata.List(2, ThriftType::kI32, std::array{Encoding::kPlain},
                  [&](Encoding each) { metadata.PutInt(std::to_underlying(each)); });
    metadata.List(3, ThriftType::kBinary, column.path,
                  [&](const std::string& name) { metadata.PutBinary(name); });
    metadata.I32(4, Codec::kNone);
    metadata.I64(5, chunk.entries);
    metadata.I64(6, chunk.size);
    metadata.I64(7, chunk.size);
    metadata.I64(9, chunk.offset);
  };
  Buffer encoded;
  ThriftWriter footer(encoded);
  footer.I32(1, schema_.version);
  footer.Raw(2, ThriftType::kList, schema_.encoded);
  footer.I64(3, rows);
  footer.StructList(4, row_groups_, [&](ThriftWriter& writer, const RowGroup& group) {
    writer.StructList(
        1, std::views::iota(size_t{0}, group.chunks.size()), [&](ThriftWriter& chunk, size_t i) {
          chunk.I64(2, 0);
          chunk.Struct(
              3, [&](ThriftWriter& metadata) { describe(metadata, schema_.columns[i], group.chunks[i]); });
        });
    writer.I64(2, 0);
    writer.I64(3, group.rows);
  });
  WriteKeyValues(keys, footer);
  if (schema_.int96_from_parquet_mr) footer.Binary(6, "parquet-mr");
  footer.End();
  encoded.AppendRaw(static_cast<uint32_t>(encoded.size()));
  encoded.Append(kMagic);
  out_.Append(encoded.view());
  return std::move(out_).Finish();
}

void ScratchWriter::AddPage(const Column& column, const ColumnBuffer& entries) {
  Buffer front;
  EncodeLevels(AsBytes(entries.repetitions), column.max_repetition, front);
  EncodeLevels(AsBytes(entries.definitions), column.max_definition, front);
  std::string_view values = entries.values.view();
  if (column.type == PhysicalType::kBoolean) {
    PackBooleans(AsBytes(entries.values), front);
    values = {};
  }
  const auto size = static_cast<uint32_t>(front.size() + values.size());
  Buffer header;
  WritePageHeader(
      {.raw_size = size, .stored_size = size, .entries = static_cast<uint32_t>(entries.definitions.size())},
      header);
  for (const std::string_view part : {header.view(), front.view(), values}) out_.Append(part);
}

}  // namespace lakepack::pq
