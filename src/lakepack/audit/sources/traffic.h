#pragma once

#include "lakepack/audit/measures/cost.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// The requests to each table of a lake, from the S3 server access logs in a folder or a file.
/// Lines that are not records are counted in a warning. Throws kFailed if there are no records at all.
std::vector<std::optional<LoggedTraffic>> ReadTraffic(Run& run, const std::string& logs, const Uri& root,
                                                      const LakeStatistics& statistics,
                                                      std::vector<std::string>& warnings);

}  // namespace lakepack
