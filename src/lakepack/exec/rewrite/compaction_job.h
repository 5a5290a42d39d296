#pragma once

#include "lakepack/exec/formats/input_decoder.h"
#include "lakepack/runtime/run.h"
#include "lakepack/table/table.h"

namespace lakepack {

/// What the partitions of one run share.
struct CompactionJob {
  Run& run;
  Table& table;
  ObjectStore& store;  ///< The table's, or one that has kept some of its files.
  const pq::Workspace& workspace;
  Verifier& verifier;
  InputDecoder& decoder;

  const Arrangement& arrangement;
  bool converts = false;
  std::optional<pq::Unifier::Scope> unifies;
  bool deletes = false;
};

}  // namespace lakepack
