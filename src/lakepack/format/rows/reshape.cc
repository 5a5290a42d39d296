#include "lakepack/format/rows/reshape.h"

#include <arrow/buffer.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/base64.h>
#include <nlohmann/json.hpp>

#include "lakepack/base/names.h"
#include "lakepack/format/parquet/arrow_bridge.h"
#include "lakepack/format/parquet/schema/schema_tree.h"
#include "lakepack/format/text/values/schema.h"

namespace lakepack::pq {
namespace {

using columnar::ConstantType;
using parquet::LogicalType;

parquet::schema::NodePtr NodeOf(const AddedColumn& column) {
  const auto leaf = [&](std::shared_ptr<const LogicalType> logical, parquet::Type::type type) {
    return parquet::schema::PrimitiveNode::Make(column.name, parquet::Repetition::OPTIONAL,
                                                std::move(logical), type);
  };
  if (column.type == ConstantType::kInteger) return leaf(LogicalType::None(), parquet::Type::INT64);
  return column.type == ConstantType::kDate ? leaf(LogicalType::Date(), parquet::Type::INT32)
                                            : leaf(LogicalType::String(), parquet::Type::BYTE_ARRAY);
}

std::string ArrowKeyOf(const PhysicalSchema& physical_schema, const std::vector<std::string>& dropped,
                       const std::vector<AddedColumn>& added) {
  arrow::FieldVector fields = ArrowSchemaOf(physical_schema)->fields();
  std::erase_if(fields, [&](const auto& field) { return std::ranges::contains(dropped, field->name()); });
  for (const AddedColumn& column : added) fields.push_back(ArrowSchemaOfTree({NodeOf(column)}, {})->field(0));
  const auto encoded = Unwrap(arrow::ipc::SerializeSchema(arrow::Schema(fields), ArrowPool()));
  return arrow::util::base64_encode(std::string_view(*encoded));
}

// Nothing if it is not as Spark writes it.
std::optional<std::string> SparkKeyOf(const std::string& key, const std::vector<std::string>& dropped,
                                      const std::vector<AddedColumn>& added) {
  using Json = nlohmann::ordered_json;
  bool too_deep = false;
  const auto watch = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    too_deep |= depth > 4 * Limits::kSchemaDepth;
    return !too_deep;
  };
  Json schema = Json::parse(key, watch, false);
  if (too_deep || !schema.contains("fields") || !schema["fields"].is_array()) return std::nullopt;
  auto& fields = schema["fields"].get_ref<Json::array_t&>();
  std::erase_if(fields, [&](const Json& field) {
    return field.contains("name") &&
           std::ranges::any_of(dropped, [&](const std::string& name) { return field["name"] == name; });
  });
  constexpr auto kTypes = NameEnum<ConstantType>("long", "date", "string");
  for (const AddedColumn& column : added) {
    fields.push_back({{"name", column.name},
                      {"type", kTypes[column.type]},
                      {"nullable", true},
                      {"metadata", Json::object()}});
  }
  return schema.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::shared_ptr<const PhysicalSchema> Reshape(const PhysicalSchema& physical_schema,
                                              const std::vector<std::string>& dropped,
                                              const std::vector<AddedColumn>& added) {
  std::vector<KeyValue> keys;
  for (auto [key, value] : physical_schema.keys.ForOutput()) {
    const bool is_carried = !DescribesSchema(key) || key == txt::kSchemaKey;
    if (key == kArrowSchemaKey) {
      keys.push_back({key, ArrowKeyOf(physical_schema, dropped, added)});
    } else if (key == kSparkSchemaKey && value) {
      if (auto changed = SparkKeyOf(*value, dropped, added)) keys.push_back({key, std::move(changed)});
    } else if (is_carried) {
      keys.push_back({key, value});
    }
  }
  parquet::schema::NodeVector columns = TreeOf(physical_schema);
  // The new root becomes their parent, so the old one must outlive it.
  const parquet::schema::NodeVector all = columns;
  std::erase_if(columns, [&](const auto& column) { return std::ranges::contains(dropped, column->name()); });
  for (const AddedColumn& column : added) columns.push_back(NodeOf(column));
  return PhysicalSchemaOfTree(columns, keys, physical_schema.int96_from_parquet_mr);
}

columnar::Schema ArrowSchemaOf(const PhysicalSchema& physical_schema) {
  return ReadWithLibparquet(
      [&] { return ArrowSchemaOfTree(TreeOf(physical_schema), physical_schema.keys.ForOutput()); });
}

}  // namespace lakepack::pq
