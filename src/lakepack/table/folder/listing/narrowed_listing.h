#pragma once

#include "lakepack/model/partition_filter.h"
#include "lakepack/store/listing/parallel_listing.h"

namespace lakepack {

/// Lists `root`, leaving out partitions that the filter rules out where that saves requests. A table of one
/// page takes one request. Every marker of a managed table is still seen, if only as a key that names its
/// folder.
ListingOrder ListNarrowed(ObjectStore& store, ThreadPool& pool, const std::string& root,
                          const PartitionFilter& filter, const ListingSink& sink);

}  // namespace lakepack
