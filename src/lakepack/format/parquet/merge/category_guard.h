#pragma once

#include "lakepack/format/parquet/encoding/dictionary.h"
#include "lakepack/format/parquet/read/input_file.h"

namespace lakepack::pq {

/// Keeps apart the input row groups whose categories must not share a row group of the output.
///
/// Arrow readers turn a row group's dictionary into a pandas or Polars categorical. They fail if it has more
/// entries than the stored index type can count, and take its order as that of ordered categories.
class CategoryGuard {
 public:
  explicit CategoryGuard(const PhysicalSchema& schema);

  /// Notes the categories of `group`. If it returns false, begin a new row group, Reset, and admit it again.
  bool Admit(const InputFile& file, const InputFile::RowGroup& group, const Workspace& workspace);
  void Reset();

 private:
  struct Watched {
    Categorical categorical;
    Dictionary seen;
    std::string order;
  };

  std::vector<Watched> watched_;
};

}  // namespace lakepack::pq
