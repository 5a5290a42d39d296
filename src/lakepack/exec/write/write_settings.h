#pragma once

#include "lakepack/exec/file_settings.h"

namespace lakepack {

/// How accepted rows become files. A spool keeps these, so that a later run publishes its rows as was meant.
struct WriteSettings {
  FileSettings files;
  shuffle::Arrangement arrangement;
  bool top_up = false;
  std::string batch_id;  ///< With one, nothing is accepted until the input has ended.
};

}  // namespace lakepack
