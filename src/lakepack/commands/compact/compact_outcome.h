#pragma once

#include "lakepack/commands/common/run_result.h"
#include "lakepack/commands/compact/compact_options.h"
#include "lakepack/plan/compaction_plan.h"

namespace lakepack {

/// Notes a conflict in each partition that was changed in place while its _SUCCESS went.
void CheckNotOverwritten(Run& run, const CompactionPlan& planned, RunResult& run_result);

/// Fails a run that could merge none of what it planned, unless it has said why already.
void CheckMergedSome(const CompactionPlan& plan, const CompactOptions& options, RunResult& run_result);

}  // namespace lakepack
