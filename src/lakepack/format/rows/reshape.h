#pragma once

#include "lakepack/format/arrow/layout.h"
#include "lakepack/format/parquet/schema/shape.h"

namespace lakepack::pq {

/// An optional column of the top level.
struct AddedColumn {
  std::string name;
  rows::ConstantType type = rows::ConstantType::kText;
};

/// The shape without some columns of its top level, and with others at its end. The rest keep their physical
/// types, and what Arrow's and Spark's footer keys say of them. Throws kBadInput.
std::shared_ptr<const Shape> Reshape(const Shape& shape, const std::vector<std::string>& dropped,
                                     const std::vector<AddedColumn>& added);

/// The fields that Arrow reads from a file of this shape. Throws kBadInput.
rows::Schema ArrowSchemaOf(const Shape& shape);

}  // namespace lakepack::pq
