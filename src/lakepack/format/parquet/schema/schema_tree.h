#pragma once

// Private to the format layer: it includes libparquet.

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include "lakepack/format/parquet/schema/physical_schema.h"

namespace lakepack::pq {

/// The physical schema of a file with these columns and footer keys.
std::shared_ptr<const PhysicalSchema> PhysicalSchemaOfTree(const parquet::schema::NodeVector& columns,
                                                           const std::vector<KeyValue>& keys,
                                                           bool from_parquet_mr = false);

/// The columns of a physical schema. Throws kBadInput.
parquet::schema::NodeVector TreeOf(const PhysicalSchema& schema);

/// The fields that Arrow reads from a file with these columns and footer keys.
std::shared_ptr<arrow::Schema> ArrowSchemaOfTree(const parquet::schema::NodeVector& columns,
                                                 const std::vector<KeyValue>& keys);

/// A decimal of fixed length, which every reader knows.
parquet::schema::NodePtr DecimalNode(const std::string& name, parquet::Repetition::type repetition,
                                     int precision, int scale, int field_id = -1);

}  // namespace lakepack::pq
