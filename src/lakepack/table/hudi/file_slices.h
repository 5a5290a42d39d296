#pragma once

#include "lakepack/table/table.h"

namespace lakepack::hudi {

struct LatestSlices {
  Snapshot snapshot;     ///< A slice is one file, of the size of its base file and logs together.
  bool is_exact = true;  ///< False if it may hold slices that clustering or an overwrite has replaced.
  std::map<std::string, std::string> settings;  ///< Those of hoodie.properties.
};

/// Of the table at `root`, as far as they lie under `folder`.
LatestSlices ListLatestSlices(Run& run, const Uri& root, const std::string& folder);

/// Hudi's own settings for files of these sizes, each with the table's present value if it has one.
std::string Advice(const std::map<std::string, std::string>& settings, uint64_t small_size,
                   uint64_t target_size);

}  // namespace lakepack::hudi
