#pragma once

#include <memory>
#include <string>

#include "lakepack/store/aws/settings.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

/// One bucket. Each call is one HTTP request: the SDK's own retries are off. Only libcurl, if a connection
/// that it reuses closes with no reply, sends the request again unseen.
std::shared_ptr<ObjectStore> OpenS3Store(const std::string& bucket, const AwsSettings& settings,
                                         size_t max_connections);

}  // namespace lakepack
