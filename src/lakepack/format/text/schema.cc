#include "lakepack/format/text/schema.h"

#include "lakepack/format/parquet/schema_tree.h"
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

}  // namespace

std::shared_ptr<const pq::Shape> ShapeOf(const Schema& schema) {
  return pq::ShapeOfTree(NodesOf(schema), {{std::string(kSchemaKey), ColumnList(schema)}});
}

}  // namespace lakepack::txt
