#pragma once

#include "lakepack/format/rows/partitioner.h"
#include "lakepack/format/rows/row_sum.h"

namespace lakepack {

/// Rows that are accepted together, packed and divided by folder.
struct Frame {
  struct Part {
    Buffer rows;
    rows::RowSum sum;
  };

  /// Adds the rows of a file, which has the same physical schema as any before it. If it throws kBadInput, it
  /// has added none.
  void Add(const pq::InputFile& file, rows::Partitioner& partitioner, const pq::Workspace& workspace);

  std::shared_ptr<const pq::PhysicalSchema> schema;  ///< Null while it is empty.
  std::map<std::string, Part> parts;                 ///< By folder, under the table.
  uint64_t rows = 0;
};

}  // namespace lakepack
