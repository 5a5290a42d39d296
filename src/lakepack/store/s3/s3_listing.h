#pragma once

// Private to this folder: it includes the SDK.

#include "lakepack/store/s3/s3_connection.h"

namespace lakepack {

/// ObjectStore::List for S3.
ListPage ListS3(S3Connection& connection, const ListRequest& list);

}  // namespace lakepack
