#pragma once

#include "lakepack/format/arrow/layout.h"
#include "lakepack/format/parquet/schema/physical_schema.h"

namespace lakepack::pq {

/// An optional column of the top level.
struct AddedColumn {
  std::string name;
  columnar::ConstantType type = columnar::ConstantType::kText;
};

/// The physical schema without some columns of its top level, and with others at its end. The rest keep their
/// physical types, and what Arrow's and Spark's footer keys say of them. Throws kBadInput.
std::shared_ptr<const PhysicalSchema> Reshape(const PhysicalSchema& schema,
                                              const std::vector<std::string>& dropped,
                                              const std::vector<AddedColumn>& added);

/// The fields that Arrow reads from a file of this physical schema. Throws kBadInput.
columnar::Schema ArrowSchemaOf(const PhysicalSchema& schema);

}  // namespace lakepack::pq
