#include "lakepack/format/text/schema.h"

#include <arrow/type.h>

#include "lakepack/format/parquet/schema_tree.h"
#include "lakepack/format/rows/plain_types.h"
#include "lakepack/format/text/ddl.h"

namespace lakepack::txt {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::NodeVector;

NodeVector NodesOf(const std::vector<Field>& fields);

NodePtr NodeOf(const Field& field, const std::string& name,
               Repetition::type repetition = Repetition::OPTIONAL) {
  const auto leaf = [&](parquet::Type::type type,
                        std::shared_ptr<const LogicalType> logical = LogicalType::None()) {
    return parquet::schema::PrimitiveNode::Make(name, repetition, std::move(logical), type);
  };
  const auto repeating = [&](const char* inner, const NodeVector& fields,
                             std::shared_ptr<const LogicalType> logical) {
    return GroupNode::Make(name, repetition, {GroupNode::Make(inner, Repetition::REPEATED, fields)},
                           std::move(logical));
  };
  switch (field.kind) {
    case Kind::kBoolean:
      return leaf(parquet::Type::BOOLEAN);
    case Kind::kTinyint:
    case Kind::kSmallint:
      return leaf(parquet::Type::INT32, LogicalType::Int(field.kind == Kind::kTinyint ? 8 : 16, true));
    case Kind::kInt:
      return leaf(parquet::Type::INT32);
    case Kind::kBigint:
      return leaf(parquet::Type::INT64);
    case Kind::kFloat:
      return leaf(parquet::Type::FLOAT);
    case Kind::kDouble:
      return leaf(parquet::Type::DOUBLE);
    case Kind::kDecimal:
      return pq::DecimalNode(name, repetition, field.precision, field.scale);
    case Kind::kString:
      return leaf(parquet::Type::BYTE_ARRAY, LogicalType::String());
    case Kind::kDate:
      return leaf(parquet::Type::INT32, LogicalType::Date());
    case Kind::kTimestamp:
      return leaf(parquet::Type::INT64,
                  LogicalType::Timestamp(
                      field.in_utc,
                      field.in_nanoseconds ? LogicalType::TimeUnit::NANOS : LogicalType::TimeUnit::MICROS,
                      false, /*force_set_converted_type=*/true));
    case Kind::kStruct:
      return GroupNode::Make(name, repetition, NodesOf(field.children));
    case Kind::kArray:
      return repeating("list", {NodeOf(field.children.front(), "element")}, LogicalType::List());
    default:
      return repeating("key_value",
                       {NodeOf(field.children.front(), "key", Repetition::REQUIRED),
                        NodeOf(field.children.back(), "value")},
                       LogicalType::Map());
  }
}

NodeVector NodesOf(const std::vector<Field>& fields) {
  NodeVector nodes;
  for (const Field& field : fields) nodes.push_back(NodeOf(field, field.name));
  return nodes;
}

Kind KindOf(const arrow::DataType& type) {
  using arrow::Type;
  static const std::map<Type::type, Kind> kinds = {{Type::BOOL, Kind::kBoolean},
                                                   {Type::INT8, Kind::kTinyint},
                                                   {Type::INT16, Kind::kSmallint},
                                                   {Type::UINT8, Kind::kSmallint},
                                                   {Type::INT32, Kind::kInt},
                                                   {Type::UINT16, Kind::kInt},
                                                   {Type::TIME32, Kind::kInt},
                                                   {Type::INT64, Kind::kBigint},
                                                   {Type::UINT32, Kind::kBigint},
                                                   {Type::UINT64, Kind::kBigint},
                                                   {Type::TIME64, Kind::kBigint},
                                                   {Type::DURATION, Kind::kBigint},
                                                   {Type::FLOAT, Kind::kFloat},
                                                   {Type::DOUBLE, Kind::kDouble},
                                                   {Type::DECIMAL128, Kind::kDecimal},
                                                   {Type::STRING, Kind::kString},
                                                   {Type::NA, Kind::kString},
                                                   {Type::DATE32, Kind::kDate},
                                                   {Type::DATE64, Kind::kDate},
                                                   {Type::TIMESTAMP, Kind::kTimestamp},
                                                   {Type::STRUCT, Kind::kStruct},
                                                   {Type::LIST, Kind::kArray},
                                                   {Type::MAP, Kind::kMap}};
  const auto found = kinds.find(type.id());
  return found == kinds.end() ? Kind::kBinary : found->second;
}

Field FieldOf(const arrow::Field& from) {
  const std::shared_ptr<arrow::DataType> type = rows::PlainType(from.type());
  Field field{.name = from.name(), .kind = KindOf(*type)};
  if (field.kind == Kind::kDecimal) {
    field.precision = static_cast<const arrow::DecimalType&>(*type).precision();
    field.scale = static_cast<const arrow::DecimalType&>(*type).scale();
  } else if (field.kind == Kind::kTimestamp) {
    field.in_utc = !static_cast<const arrow::TimestampType&>(*type).timezone().empty();
    field.in_nanoseconds = static_cast<const arrow::TimestampType&>(*type).unit() == arrow::TimeUnit::NANO;
  }
  for (const auto& child : (field.kind == Kind::kMap ? type->field(0)->type() : type)->fields())
    field.children.push_back(FieldOf(*child));
  return field;
}

bool HoldsBinary(const Field& field) {
  return field.kind == Kind::kBinary || std::ranges::any_of(field.children, HoldsBinary);
}

Field AsInferred(Field field) {
  field.is_declared = false;
  for (Field& child : field.children) child = AsInferred(std::move(child));
  return field;
}

}  // namespace

std::shared_ptr<const pq::Shape> ShapeOf(const Schema& schema) {
  return pq::ShapeOfTree(NodesOf(schema), {{std::string(kSchemaKey), ColumnList(schema)}});
}

Schema SchemaOf(const rows::Schema& schema) {
  Schema fields;
  for (const auto& field : schema->fields()) fields.push_back(FieldOf(*field));
  return fields;
}

void AddMissing(const Schema& later, Schema& fields) {
  for (const Field& field : later) {
    const auto known = std::ranges::find(fields, field.name, &Field::name);
    if (known == fields.end()) {
      if (!HoldsBinary(field)) fields.push_back(AsInferred(field));
    } else if (known->kind == Kind::kStruct && field.kind == Kind::kStruct) {
      AddMissing(field.children, known->children);
    }
  }
}

}  // namespace lakepack::txt
