#pragma once

#include <string>

#include "lakepack/base/clock.h"
#include "lakepack/base/random.h"
#include "lakepack/base/threads/stop.h"
#include "lakepack/base/threads/thread_pool.h"

namespace lakepack {

/// What a run takes from its surroundings. Each part outlives the run.
struct Runtime {
  Clock& clock;
  Random& random;
  Stop& stop;
  ThreadPool& requests;  ///< For work that waits on a store.
  ThreadPool& cpu;       ///< For work that waits on nothing but memory and the spool.
  std::string run_id;

  /// False when everything happens on the calling thread, in one repeatable order.
  bool concurrent() const { return cpu.max_threads() > 0; }
};

}  // namespace lakepack
