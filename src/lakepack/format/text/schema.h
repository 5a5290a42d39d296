#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lakepack/base/names.h"

namespace lakepack::pq {
struct Shape;
}

namespace lakepack::txt {

/// The types of Hive and Athena that text can be read as.
enum class Kind : uint8_t {
  kBoolean,
  kTinyint,
  kSmallint,
  kInt,
  kBigint,
  kFloat,
  kDouble,
  kDecimal,
  kString,
  kDate,
  kTimestamp,
  kStruct,
  kArray,
  kMap,
};
inline constexpr auto kKindNames =
    NameEnum<Kind>("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "string",
                   "date", "timestamp", "struct", "array", "map");

inline constexpr int kMostDecimalDigits = 38;

/// A column or a part of one. Any may be null, but for a map's key.
struct Field {
  std::string name;
  Kind kind = Kind::kString;
  std::vector<Field> children;  ///< A struct's fields, an array's element, or a map's key and value.
  int precision = 0;
  int scale = 0;
  bool in_utc = false;          ///< A timestamp that is an instant, and not what a clock read.
  bool in_nanoseconds = false;  ///< Or else in microseconds.
  /// All the data has shown that a number such as 1,234 has three decimals here.
  bool marks_are_decimal = false;
};

using Schema = std::vector<Field>;

/// The footer key under which a converted file keeps its ColumnList, so that later runs can keep to it.
inline constexpr std::string_view kSchemaKey = "lakepack.schema";

/// The Parquet schema: lists have three levels, and decimals the fewest bytes.
std::shared_ptr<const pq::Shape> ShapeOf(const Schema& schema);

}  // namespace lakepack::txt
