#pragma once

#include "lakepack/store/aws/glue_service.h"
#include "lakepack/store/object_store.h"

namespace lakepack::test {

/// A catalog with the one table glue://db/t, at s3://lake/t, and its one partition, day=1.
///
/// It keeps that in `store` under this key, so each call is a request there, and meets the same faults.
inline constexpr std::string_view kPartitionKey = "catalog/partition";
GlueService FakeGlue(std::shared_ptr<ObjectStore> store);

/// The folder that the partition points to, or empty if it has been dropped.
std::string PointerIn(ObjectStore& store);

}  // namespace lakepack::test
