#pragma once

#include "lakepack/base/threads/memory_budget.h"
#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/format/parquet/types.h"

namespace lakepack::pq {

/// What all the decoding of a run shares.
struct Workspace {
  ThreadPool& cpu;
  MemoryBudget& pages;  ///< Reserved by each task that reads a chunk page by page.
  Limits limits;
};

}  // namespace lakepack::pq
