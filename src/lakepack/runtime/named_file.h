#pragma once

#include "lakepack/base/error.h"
#include "lakepack/runtime/run.h"

// Single files that a user names: a local path, - for standard input, or s3://bucket/key.

namespace lakepack {

/// All of its bytes. They are on disk, since it may be large. Throws kFailed if there is no such file.
Blob ReadNamedFile(Run& run, const std::string& name);

}  // namespace lakepack
