#pragma once

#include "lakepack/client.h"

// What lakepack.spark needs beyond the public interface. The driver and the executors run one release, so
// none of this has to last.

namespace lakepack {

/// A scanner that has read only a sample of footers, for its schema.
Scanner ScanSchema(const ClientSettings& settings, const ScanRequest& request, const std::stop_token& stop);

/// What that sample's JSON and CSV are read as, for the `schema` of every task. Empty if it had none.
std::string TextColumnsOf(const Scanner& scanner);

/// Encoded groups of files, which between them hold each row once.
std::vector<std::string> PlanTasks(const ClientSettings& settings, const ScanRequest& request,
                                   std::vector<std::string>& warnings, const std::stop_token& stop);

Scanner ScanOneTask(const ClientSettings& settings, const ScanRequest& request, const std::string& task,
                    const std::stop_token& stop);

}  // namespace lakepack
