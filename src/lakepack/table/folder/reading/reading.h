#pragma once

// Reading a table that is only folders of files, while it may be compacted.

#include "lakepack/table/folder/reading/table_reader.h"

namespace lakepack {

/// Each row exactly once, but for a swap that has just ended: both its sides may be there, and then its
/// removed files are already gone. No partition is empty. If it meets a managed table, it is of no other use.
Snapshot ListForReading(Run& run, const Uri& root, const PartitionFilter& filter);

/// As TableReader::Explain, for a folder under `root`.
std::vector<ReplacementRecord> ExplainFromJournal(Run& run, const Uri& root, const Uri& folder,
                                                  const std::vector<DataFile>& gone);

}  // namespace lakepack
