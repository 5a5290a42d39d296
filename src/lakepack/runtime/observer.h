#pragma once

#include <string>

#include "lakepack/base/bytes/blob.h"
#include "lakepack/model/snapshot.h"

namespace lakepack {

/// Hears how a run is going, from any of its threads. The library itself never prints.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Some more input has been dealt with.
  virtual void OnProgress(const FileTotals& /*done*/) {}

  /// A writer has accepted or rejected this many records in all.
  virtual void OnAccepted(uint64_t /*records*/) {}
  /// It has put a record in the file of rejects. `where` has its input and line.
  virtual void OnRejected(const std::string& /*where*/, const std::string& /*cause*/) {}

  /// An output for the partition at `uri` has been written to the spool, and is about to be verified.
  virtual void OnMerged(const std::string& /*uri*/, const Blob& /*output*/) {}
};

}  // namespace lakepack
