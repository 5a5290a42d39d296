#pragma once

// Private to this folder: it includes the SDK.

#include "lakepack/store/s3/s3_connection.h"

namespace lakepack {

/// ObjectStore::GetRules for S3.
std::optional<std::vector<BucketRule>> ReadBucketRules(S3Connection& connection, BucketSetting setting);

}  // namespace lakepack
