#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lakepack/error.h"

// What a Client answers. The fields hold what most callers need, and `json` holds everything.

namespace lakepack {

/// Requests to S3, in the classes that it bills.
struct RequestReport {
  uint64_t gets = 0;
  uint64_t lists = 0;
  uint64_t puts = 0;
  uint64_t deletes = 0;
  uint64_t catalog = 0;  ///< To Glue.
  double usd = 0;
};

struct FindingReport {
  std::string kind;
  std::string evidence;
  std::string fix;
  std::string snippet;
  std::string command;
};

struct TableReport {
  std::string uri;
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t partitions_needing_compaction = 0;
  std::vector<FindingReport> findings;  ///< None if it is healthy.
};

struct AuditReport {
  std::vector<TableReport> tables;  ///< The worst first.
  std::vector<std::string> warnings;
  RequestReport requests;
  // As the command prints them.
  std::string text;
  std::string json;
  std::string html;
  std::string prometheus;
};

/// Of a run that changes tables.
struct RunReport {
  /// The command's. It is 0 in a report that is returned, unless ClientSettings::check is off.
  int exit_code = 0;
  std::string run_id;
  uint64_t files_merged = 0;
  uint64_t files_written = 0;
  uint64_t rows = 0;
  RequestReport requests;
  // As the command prints them.
  std::string text;
  std::string problems;
  std::string json;
};

/// How much of the input a run has dealt with.
struct Progress {
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t total_files = 0;  ///< As planned.
  uint64_t total_bytes = 0;
};

/// A run that left something undone. A problem in one partition does not stop the others, so the report says
/// what was done.
class IncompleteError : public Error {
 public:
  IncompleteError(ErrorKind kind, const std::string& message, RunReport report)
      : Error(kind, message), report_(std::make_shared<RunReport>(std::move(report))) {}

  const RunReport& report() const { return *report_; }

 private:
  std::shared_ptr<const RunReport> report_;
};

}  // namespace lakepack
