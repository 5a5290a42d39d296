#pragma once

#include "lakepack/base/error.h"
#include "lakepack/ops/session.h"

// Single files that a user names: a local path, - for standard input, or s3://bucket/key.

namespace lakepack {

/// All of its bytes. They are on disk, since it may be large. Throws kFailed if there is no such file.
Blob ReadNamedFile(Session& session, const std::string& name);

/// Runs `read`, and puts the file's name before any complaint about what it holds.
auto Reading(const std::string& name, auto read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    throw Error(error.kind(), "cannot read " + name + ": " + error.what());
  }
}

}  // namespace lakepack
