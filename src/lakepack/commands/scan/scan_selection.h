#pragma once

#include "lakepack/exec/scan/schema_probe.h"

// Which files and columns a scan's names and conditions stand for. A name matches in any case, if only one
// does.

namespace lakepack {

/// Takes the files of the partitions that pass the conditions on their values. The other conditions stay with
/// each folder. `implied` are the lower-case names that are to be tested against what a dated folder implies.
/// `listed_outputs` adds to the outputs that the partitions themselves hold.
std::vector<ScanFile> SelectForScan(const TableReader& table, std::vector<Partition>& partitions,
                                    const std::vector<Comparison>& where,
                                    const std::set<std::string>& implied,
                                    const OutputsByFolder& listed_outputs);

/// The columns that the folders of a snapshot give, in the order of the path, each with the type of all its
/// values.
std::vector<std::pair<std::string, columnar::ConstantType>> PathColumnsOf(const TableReader& table,
                                                                          const Snapshot& snapshot);

/// The column's own spelling.
std::optional<std::string> FindColumn(const std::vector<std::string>& columns, const std::string& name);

/// Spells the conditions of each file's folder as `columns` does.
void MatchColumnCase(const std::vector<std::string>& columns, std::vector<ScanFile>& files);

}  // namespace lakepack
