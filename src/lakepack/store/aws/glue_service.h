#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "lakepack/store/aws/settings.h"

namespace lakepack {

struct GlueReply {
  enum class Status : uint8_t { kOk, kNotFound, kAlreadyExists, kModifiedMeanwhile };

  Status status = Status::kOk;
  std::string body;  ///< JSON if it is kOk, and otherwise Glue's message.
};

/// Sends one request of Glue's JSON protocol, such as GetTable. As with a store, expected outcomes are
/// values, and a call that throws a transient Error may have been applied. Thread-safe.
using GlueService = std::function<GlueReply(std::string_view operation, const std::string& request)>;

GlueService OpenGlue(const AwsSettings& settings, size_t max_connections);

}  // namespace lakepack
