#pragma once

#include "lakepack/commands/doctor/checklist.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// Compacts a table of three files that it makes under `scratch`, and undoes that, with `state` for its state
/// folder.
void TryCompaction(Run& run, const Uri& scratch, const Uri& state, Checklist& list);

}  // namespace lakepack
