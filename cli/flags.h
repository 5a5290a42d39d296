#pragma once

#include <span>

#include "lakepack/commands/common/run_result.h"
#include "lakepack/commands/option.h"

namespace lakepack::cli {

class Command {
 public:
  virtual ~Command() = default;

  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;

  /// They are bound to fields of the command. A positional one of the type kRepeated takes all the words that
  /// are left.
  virtual std::vector<Option> Declare() = 0;

  /// Called once the options are set.
  virtual ExitCode Main() = 0;
};

/// Parses the command line, and runs the command that it names. It keeps CLI11, which is slow to compile, in
/// one file.
ExitCode Dispatch(std::span<const std::unique_ptr<Command>> commands, int argc, char** argv);

}  // namespace lakepack::cli
