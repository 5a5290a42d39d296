#pragma once

#include "lakepack/exec/write/write_settings.h"

namespace lakepack {

inline constexpr int kSpoolVersion = 1;

/// What a spool says of itself.
struct SpoolHeader {
  std::string id;     ///< That of the run that made it.
  std::string table;  ///< Its URI.
  std::string place;  ///< What else decides where that URI and its receipts are.
  WriteSettings settings;
};

std::string Encode(const SpoolHeader& header);
/// Throws kBadInput, also for a version that is newer than this release.
SpoolHeader ParseSpoolHeader(std::string_view text);

}  // namespace lakepack
