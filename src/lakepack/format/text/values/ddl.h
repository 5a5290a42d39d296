#pragma once

#include <string_view>

#include "lakepack/format/text/values/schema.h"

// Schemas in the syntax of Hive and Athena.

namespace lakepack::txt {

/// Reads columns as in "id bigint, tags array<string>", or a CREATE TABLE statement that has them. Beyond
/// Hive's types, timestamptz is an instant in UTC, and either kind of timestamp takes (9) for nanoseconds.
/// Throws kUsage.
Schema ParseColumns(std::string_view ddl);

/// What ParseColumns reads as the same schema.
std::string ColumnList(const Schema& schema);

/// As in "array<decimal(9,2)>", in the spelling of ColumnList.
std::string TypeName(const Field& field);

/// As Glue has it, where a name inside a struct is quoted only if it must be.
std::string CatalogType(const Field& field);

/// A statement for Athena or Hive, which spell every timestamp alike.
std::string CreateTable(std::string_view name, const Schema& schema, const Schema& partition_keys,
                        std::string_view location);

}  // namespace lakepack::txt
