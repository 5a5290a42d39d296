#pragma once

// What the names in a listing of a _delta_log say. The listing is in key order.

#include "lakepack/store/object_store.h"

namespace lakepack::delta {

struct Checkpoint {
  int64_t version = -1;
  std::vector<ObjectInfo> parts;  ///< None if there is no checkpoint.
};

/// Classic, multi-part or named by a UUID. One that lacks a part, or is empty, is passed over.
Checkpoint NewestCheckpoint(std::span<const ObjectInfo> listed);

/// In order, and nothing if there is a gap.
std::optional<std::vector<ObjectInfo>> CommitsAfter(std::span<const ObjectInfo> listed, int64_t version);

}  // namespace lakepack::delta
