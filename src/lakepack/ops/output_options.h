#pragma once

#include "lakepack/format/parquet/types.h"
#include "lakepack/plan/selection.h"

// The flags that the commands which write files share. Each function throws kUsage.
namespace lakepack {

pq::Codec ParseCodec(const std::string& text);

void CheckOutputSettings(const SizePolicy& sizes, uint64_t row_group_size,
                         std::optional<pq::Codec> compression);

}  // namespace lakepack
