#pragma once

#include <string_view>

#include "lakepack/error.h"

namespace lakepack {

/// Any exception as an Error. One that is not already, such as a failure to allocate, is kFailed.
Error AsError(const std::exception& exception);

/// Throws kBadInput. Out of line, which keeps the checks in decoding loops small.
[[noreturn]] void ThrowBadInput(std::string_view cause);

/// Throws for the current errno, as "cannot ACTION PATH: cause".
[[noreturn]] void ThrowErrno(std::string_view action, std::string_view path);

/// Throws kUsage unless a condition on the arguments holds.
void Require(bool holds, std::string_view otherwise);

/// Runs `read`, and puts the file's name before any complaint about what it holds.
auto Reading(const std::string& name, auto read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    throw Error(error.kind(), "cannot read " + name + ": " + error.what());
  }
}

/// Runs `parse`, and puts the name of what was being parsed before any complaint.
auto Naming(const std::string& name, auto parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw Error(error.kind(), name + ": " + error.what());
  }
}

}  // namespace lakepack
