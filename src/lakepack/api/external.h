#pragma once

// What lakepack.iceberg needs beyond the public interface: runs on a table whose versions the caller keeps.
// The two sides are of one release, so none of this has to last. python/lakepack/iceberg.py has the JSON.

#include <stop_token>

#include "lakepack/client.h"

namespace lakepack {

struct ExternalRequest {
  std::string facts;  ///< The table's live files, and how to reach them.
  /// Takes replacements, and gives a verdict on each. It is called from any thread, one call at a time.
  std::function<std::string(const std::string&)> publish;
};

AuditReport AuditExternal(const ClientSettings& settings, const AuditRequest& request,
                          const ExternalRequest& table, const std::stop_token& stop);
RunReport CompactExternal(const ClientSettings& settings, const CompactRequest& request,
                          const ExternalRequest& table, const std::stop_token& stop);

}  // namespace lakepack
