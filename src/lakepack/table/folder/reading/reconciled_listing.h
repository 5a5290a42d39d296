#pragma once

#include "lakepack/table/folder/journal/state_directory.h"
#include "lakepack/table/folder/listing/folder_listing.h"

namespace lakepack {

/// Corrects a snapshot so that it holds each row exactly once, even if swaps ran while it was listed or were
/// interrupted before. It only reads: each partition that has a journal is listed again between two looks at
/// it. A --state may be meant for the destination of a copy, so the usual place counts as well.
///
/// A partition is left as it is if it has no swap open, and its journal has not changed `since`.
/// It throws kDenied only if the journal may not be listed, and has then changed nothing.
void ReconcileSnapshot(Run& run, const std::vector<std::string>& tables, const PartitionFilter& filter,
                       Snapshot& snapshot, Time since = Time::min());

/// Lists all that lies under `root`, and corrects that.
FolderListing ListReconciled(Run& run, const Uri& root, const PartitionFilter& filter);

}  // namespace lakepack
