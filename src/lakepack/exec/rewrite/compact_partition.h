#pragma once

#include "lakepack/exec/partition_result.h"
#include "lakepack/exec/rewrite/rewrite_partition.h"
#include "lakepack/plan/selection.h"

namespace lakepack {

/// Rewrites the selected files, each group by itself, and verifies and commits the outputs through the task's
/// lease. While one output is swapped in, the next is being merged, but a conversion in place commits nothing
/// until all of it is verified. Then it copies the files that are to move as they are.
void CompactPartition(RewriteJob& job, const RewriteTask& task, std::vector<DataFile> files,
                      const Selection& selection, const std::function<FileGroup(const DataFile&)>& group_of,
                      bool in_place, PartitionResult& result);

}  // namespace lakepack
