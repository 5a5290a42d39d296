#pragma once

#include <optional>
#include <string>

#include "lakepack/base/clock.h"

namespace lakepack {

/// One line of an S3 server access log. The views point into the line.
struct AccessRecord {
  /// The class that the request is billed in. kNone is a step that S3 logs but that nobody sent, such as an
  /// expiry.
  enum class Billing : uint8_t { kNone, kGet, kList, kPut, kDelete };

  /// Nothing if the line is not such a record.
  static std::optional<AccessRecord> Parse(std::string_view line);

  std::string_view bucket;
  Time time;
  Billing billing = Billing::kNone;
  std::string key;  ///< Or the prefix of a listing. It is decoded once, though S3 often encodes it twice.
  bool slow_down = false;
  std::string_view user_agent;
};

}  // namespace lakepack
