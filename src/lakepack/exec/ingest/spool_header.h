#pragma once

#include "lakepack/exec/file_settings.h"

namespace lakepack {

/// How accepted rows become files. A spool keeps these, so that a later run publishes its rows as was meant.
struct WriteSettings {
  FileSettings files;
  Arrangement arrangement;
  bool top_up = false;
  std::string batch_id;  ///< With one, nothing is accepted until the input has ended.
};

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
