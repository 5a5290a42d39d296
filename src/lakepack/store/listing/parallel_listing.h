#pragma once

#include <functional>

#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

/// Takes the objects of a listing. Calls come one at a time, from any thread.
struct ListingSink {
  /// Some more objects. Each call's are in key order, but the calls are not.
  std::function<void(std::span<ObjectInfo>)> add;
  /// Drop all that was added: the listing begins again.
  std::function<void()> restart;
};

enum class ListingOrder : uint8_t {
  kInKeyOrder,
  /// A swap that ran meanwhile may have hidden both its inputs and its output. The journal can tell.
  kAnyOrder,
};

/// Gives `sink` each object once. A long listing of a remote store is made in ranges of keys, side by side.
/// Where the ranges do not fit together, it is made again page by page. It may be called from `pool`.
ListingOrder ListInParallel(ObjectStore& store, ThreadPool& pool, const ListRequest& request,
                            const ListingSink& sink);

/// The same, collected in key order.
std::vector<ObjectInfo> ListObjects(ObjectStore& store, ThreadPool& pool, const ListRequest& request);

}  // namespace lakepack
