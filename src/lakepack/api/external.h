#pragma once

// What lakepack.iceberg needs beyond the public interface: runs on a table whose versions the caller keeps.
// The two sides are of one release, so none of this has to last. python/lakepack/iceberg.py has the JSON.

#include <stop_token>

#include "lakepack/commands/options.h"

namespace lakepack {

struct ExternalRequest {
  std::string facts;                       ///< The table's live files, and how to reach them.
  std::function<std::string()> vend_keys;  ///< Asks the catalog for its keys again, from any thread.
  /// Takes replacements, and gives a verdict on each. It is called from any thread, one call at a time.
  std::function<std::string(const std::string&)> publish;
};

/// What commands take for the table. It adds the catalog's way to the store to `aws`, where that is silent.
Address AddressOf(const ExternalRequest& request, AwsSettings& aws);

/// Writes a file of the table's metadata, with the headers that the settings demand. The facts are only those
/// of the store.
void PutExternal(const ClientSettings& settings, const ExternalRequest& store, const std::string& uri,
                 std::string_view bytes);

}  // namespace lakepack
