#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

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
  kStopped,      ///< Nothing: the run was asked to stop, and did.
  kUnsupported,  ///< Do without this feature, which the store lacks.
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

}  // namespace lakepack
