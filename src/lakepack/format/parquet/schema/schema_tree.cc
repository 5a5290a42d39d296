#include "lakepack/format/parquet/schema/schema_tree.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>

#include "lakepack/format/parquet/arrow_bridge.h"
#include "lakepack/format/parquet/thrift/thrift_writer.h"

namespace lakepack::pq {

using parquet::schema::GroupNode;

namespace {

std::shared_ptr<arrow::KeyValueMetadata> MetadataOf(const std::vector<KeyValue>& keys) {
  auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : keys) metadata->Append(key, value.value_or(""));
  return metadata;
}

}  // namespace

// libparquet encodes a schema only as part of a file, so it is made to write one with no rows.
std::shared_ptr<const PhysicalSchema> PhysicalSchemaOfTree(const parquet::schema::NodeVector& columns,
                                                           const std::vector<KeyValue>& keys,
                                                           bool from_parquet_mr) {
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create(0, ArrowPool()));
  ReadWithLibparquet([&] {
    const auto root = GroupNode::Make("schema", parquet::Repetition::REQUIRED, columns);
    parquet::ParquetFileWriter::Open(sink, std::static_pointer_cast<GroupNode>(root),
                                     parquet::default_writer_properties(), MetadataOf(keys))
        ->Close();
  });
  const Blob file(std::string_view(*Unwrap(sink->Finish())));
  Buffer scratch;
  Footer footer = ReadFooter(file, {.footer_bytes = UINT32_MAX}, scratch);
  if (from_parquet_mr) footer.created_by = "parquet-mr";
  return std::make_shared<const PhysicalSchema>(footer);
}

parquet::schema::NodeVector TreeOf(const PhysicalSchema& physical_schema) {
  Buffer encoded;
  ThriftWriter footer(encoded);
  footer.I32(1, physical_schema.version);
  footer.Raw(2, ThriftType::kList, physical_schema.encoded);
  footer.I64(3, 0);
  footer.StructList(4, std::span<const int>(), [](ThriftWriter& /*group*/, int /*none*/) {});
  footer.End();
  return ReadWithLibparquet([&] {
    uint32_t size = encoded.size();
    const auto metadata = parquet::FileMetaData::Make(encoded.data(), &size);
    // A node points to its parent, so each is made to keep the whole tree alive.
    const GroupNode& root = *metadata->schema()->group_node();
    parquet::schema::NodeVector columns;
    for (int i = 0; i < root.field_count(); ++i) columns.emplace_back(metadata, root.field(i).get());
    return columns;
  });
}

std::shared_ptr<arrow::Schema> ArrowSchemaOfTree(const parquet::schema::NodeVector& columns,
                                                 const std::vector<KeyValue>& keys) {
  parquet::SchemaDescriptor schema;
  schema.Init(GroupNode::Make("schema", parquet::Repetition::REQUIRED, columns));
  std::shared_ptr<arrow::Schema> fields;
  Check(parquet::arrow::FromParquetSchema(&schema, parquet::ArrowReaderProperties(), MetadataOf(keys),
                                          &fields));
  return fields;
}

parquet::schema::NodePtr DecimalNode(const std::string& name, parquet::Repetition::type repetition,
                                     int precision, int scale, int field_id) {
  return parquet::schema::PrimitiveNode::Make(
      name, repetition, parquet::LogicalType::Decimal(precision, scale), parquet::Type::FIXED_LEN_BYTE_ARRAY,
      arrow::DecimalType::DecimalSize(precision), field_id);
}

}  // namespace lakepack::pq
