#pragma once

#include "lakepack/exec/rewrite/rewrite_partition.h"

namespace lakepack {

// The part of RewritePartition that goes through the shuffler.

/// `columns_are_checked` if CheckNamedColumns has seen the schemas of all the partition's files.
void MoveRows(RewriteJob& job, const RewriteTask& task, const InputSource& source, const pq::Unifier* unifier,
              std::deque<DataFile> files, bool columns_are_checked, RewriteSink& sink);

/// A file that lacks a column has nulls in it. If they all do, its name is more likely misspelt, and this
/// throws kUsage.
void CheckNamedColumns(const RewriteTask& task,
                       std::span<const std::shared_ptr<const pq::PhysicalSchema>> schemas);

}  // namespace lakepack
