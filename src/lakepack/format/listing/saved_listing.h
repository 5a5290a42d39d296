#pragma once

#include <functional>
#include <optional>

#include "lakepack/base/bytes/blob.h"
#include "lakepack/format/listing/listed_key.h"

namespace lakepack {

struct ListingSummary {
  uint64_t keys = 0;
  std::optional<uint64_t> claimed_keys;  ///< By --summarize.
  bool rounded_sizes = false;            ///< By --human-readable.
};

/// Reads the output of `aws s3 ls --recursive`. Its times have no zone, and are taken as UTC. Throws
/// kBadInput, with the line's number.
ListingSummary ReadSavedListing(const Blob& text, const std::function<void(const ListedKey&)>& visit);

}  // namespace lakepack
