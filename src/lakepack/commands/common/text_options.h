#pragma once

#include "lakepack/exec/text_input.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// The flags for JSON and CSV that the commands share.
struct TextOptions {
  txt::ReadOptions read;  ///< But for its schema.
  std::string schema;     ///< A file's name, or else the columns themselves. Empty to infer them.
};

/// Reads the schema. Where the flags are silent, what the table declares holds. Throws kUsage.
TextReading PrepareTextReading(Run& run, const TextOptions& options, const Declaration& declared);

}  // namespace lakepack
