#pragma once

#include "lakepack/exec/verifier.h"
#include "lakepack/plan/selection.h"

namespace lakepack {

/// How accepted rows become files. A spool keeps these, so that a later run publishes its rows as was meant.
struct WriteSettings {
  SizePolicy sizes;  ///< Only its sizes count.
  uint64_t row_group_size = kUsualRowGroupSize;
  std::optional<pq::Codec> compression;
  VerifyLevel verify = VerifyLevel::kValues;
  shuffle::Arrangement arrangement;
  bool top_up = false;
  std::string batch_id;  ///< With one, nothing is accepted until the input has ended.
};

}  // namespace lakepack
