#pragma once

#include "lakepack/format/parquet/merge/file_writer.h"
#include "lakepack/format/rows/fold.h"

namespace lakepack::shuffle {

/// What to look for in finished files.
struct ReadBackChecks {
  bool sums = true;  ///< If not, only the columns of the `order` are read.
  Order order;
  Order key;  ///< Of the `witness`.
  FoldWitness* witness = nullptr;
};

/// Reads files of one shape with libparquet, and returns the sum of each. Throws kBadInput if their rows,
/// one file after another, are out of order, or are not the witness's survivors.
std::vector<RowSum> ReadBack(std::span<const pq::OutputFile> files, const pq::Shape& shape,
                             const ReadBackChecks& checks, const pq::Workspace& workspace);

}  // namespace lakepack::shuffle
