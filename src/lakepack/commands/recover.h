#pragma once

#include "lakepack/catalog/address.h"
#include "lakepack/commands/common/run_result.h"
#include "lakepack/runtime/session.h"

namespace lakepack {

struct RecoverOptions {
  Address table;
  /// Take a partition over without waiting for its lease to lapse, and publish any spool.
  bool force = false;
  bool abandon = false;  ///< Close a swap that is in conflict, leaving its files as they are.
};

/// Settles interrupted work, releases what dead runs held, and publishes the records in the spools of dead
/// writers. The result has the partitions that had any.
RunResult Recover(Session& session, const RecoverOptions& options);

}  // namespace lakepack
