#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lakepack {

/// Failures, named by what the caller should do about them.
enum class ErrorKind : uint8_t {
  kUsage,        ///< Correct the arguments.
  kFailed,       ///< Report it. The table's rows are as before.
  kDenied,       ///< Report it, or do without what was asked for.
  kRetry,        ///< Try again. The request may have been applied.
  kThrottled,    ///< Slow down, then try again.
  kUnreachable,  ///< Try again, unless the server has never answered.
  kBadInput,     ///< Leave this one file alone and go on with the rest.
  kHeld,         ///< Leave the partition to the run that holds it.
  kConflict,     ///< Change nothing more: a person must look.
  kUnsettled,    ///< Run recovery: a swap was begun and not finished.
};

/// The one exception type. The message names the object, the cause and the next step.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

  bool transient() const {
    return kind_ == ErrorKind::kRetry || kind_ == ErrorKind::kThrottled || kind_ == ErrorKind::kUnreachable;
  }

 private:
  ErrorKind kind_;
};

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

}  // namespace lakepack
