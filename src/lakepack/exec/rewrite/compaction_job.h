#pragma once

#include "lakepack/exec/formats/input_decoder.h"
#include "lakepack/runtime/observer.h"
#include "lakepack/table/table.h"

namespace lakepack {

/// Whether a run should go on.
enum class Signal : uint8_t {
  kGoOn,
  kWindDown,  ///< Read no more, but commit what has been merged.
  kStop,      ///< Finish only the swap that is under way.
};

/// What the partitions of one run share.
struct CompactionJob {
  Runtime& runtime;
  Table& table;
  ObjectStore& store;  ///< The table's, or one that has kept some of its files.
  const pq::Workspace& workspace;
  Verifier& verifier;
  InputDecoder& decoder;
  Observer& observer;
  std::function<Signal()> signal;
  const Arrangement& arrangement;
  bool converts = false;
  std::optional<pq::Unifier::Scope> unifies;
  bool deletes = false;
};

}  // namespace lakepack
