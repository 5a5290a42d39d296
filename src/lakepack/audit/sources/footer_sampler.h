#pragma once

#include "lakepack/audit/findings/table_audit.h"
#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/format/parquet/types.h"

namespace lakepack {

/// Reads the footers of `files`, in one GET each unless a footer is large. A file that cannot be read is
/// noted.
FooterSample SampleFooters(ObjectStore& store, ThreadPool& requests, const Uri& table,
                           std::span<const ObjectInfo> files, const pq::Limits& limits);

}  // namespace lakepack
