#pragma once

#include "lakepack/store/wrappers/metered_store.h"

namespace lakepack {

/// Dollars for 1,000 requests: S3 Standard in us-east-1. Deletes are free.
struct Prices {
  /// Reads a JSON object with any of the fields below. Throws kUsage.
  static Prices Parse(std::string_view text);

  double get = 0.0004;
  double list = 0.005;
  double put = 0.005;
  double catalog = 0.001;  ///< Glue's, beyond the first million of a month.
  std::string as_of = "S3 Standard, us-east-1, 2026-12";

  double Of(const RequestCounts& requests) const {
    const auto thousands = [](uint64_t count) { return static_cast<double>(count) / 1000; };
    return (thousands(requests.gets) * get) + (thousands(requests.lists) * list) +
           (thousands(requests.puts) * put) + (thousands(requests.catalog) * catalog);
  }
};

}  // namespace lakepack
