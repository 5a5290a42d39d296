#pragma once

#include "lakepack/catalog/address.h"
#include "lakepack/commands/common/run_result.h"
#include "lakepack/requests.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

struct RecoverOptions {
  Address table;
  RecoverRequest request;  ///< As it was given. Its switches are read from here.
};

/// With `force`, it takes partitions over without waiting for their leases to lapse, and publishes any
/// write-ahead log.
///
/// Recovers interrupted work, releases what dead runs held, and publishes the records in the write-ahead logs
/// of dead writers. The result has the partitions that had any.
RunResult Recover(Run& run, const RecoverOptions& options);

}  // namespace lakepack
