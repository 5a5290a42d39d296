#pragma once

#include "lakepack/exec/file_settings.h"
#include "lakepack/model/arrangement.h"

namespace lakepack {

/// How accepted rows become files. A write-ahead log keeps these, so that a later run publishes its rows as
/// was meant.
struct WriteSettings {
  FileSettings files;
  Arrangement arrangement;
  bool top_up = false;
  std::string batch_id;  ///< With one, nothing is accepted until the input has ended.
};

inline constexpr int kWalVersion = 1;

/// What a write-ahead log says of itself.
struct WalHeader {
  std::string id;     ///< That of the run that made it.
  std::string table;  ///< Its URI.
  std::string place;  ///< What else decides where that URI and its receipts are.
  WriteSettings settings;
};

std::string Encode(const WalHeader& header);
/// Throws kBadInput, also for a version that is newer than this release.
WalHeader ParseWalHeader(std::string_view text);

}  // namespace lakepack
