#pragma once

#include "lakepack/base/threads/thread_pool.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

/// Where a promise is tested.
struct ContractScratch {
  ObjectStore& store;
  ThreadPool& pool;
  std::string folder;  ///< An empty one. The test leaves objects in it, and no unfinished upload.
  std::string temp_dir;
};

/// One thing that lakepack relies on every store to do.
struct Promise {
  std::string_view name;
  std::string_view text;
  /// Throws kFailed if the store breaks it, or else the Error of a request.
  void (*test)(const ContractScratch&);
  bool is_of_conditions = false;  ///< A single writer does without it.
};

/// The tests and `lakepack doctor` both run these.
std::span<const Promise> StoreContract();

}  // namespace lakepack
