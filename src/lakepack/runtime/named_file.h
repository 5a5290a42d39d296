#pragma once

#include "lakepack/base/error.h"
#include "lakepack/runtime/session.h"

// Single files that a user names: a local path, - for standard input, or s3://bucket/key.

namespace lakepack {

/// All of its bytes. They are on disk, since it may be large. Throws kFailed if there is no such file.
Blob ReadNamedFile(Session& session, const std::string& name);

}  // namespace lakepack
