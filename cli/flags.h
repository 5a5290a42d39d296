#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lakepack/base/names.h"
#include "lakepack/commands/common/run_result.h"

namespace CLI {
class App;
}

namespace lakepack::cli {

/// Declares one command's arguments. It keeps CLI11, which is slow to compile, in one file.
class Flags {
 public:
  /// Takes a flag's text. It throws kUsage if that is wrong.
  using Setter = std::function<void(const std::string&)>;

  explicit Flags(CLI::App& command) : command_(command) {}

  /// The heading in --help for the flags that follow.
  void Group(std::string title) { group_ = std::move(title); }

  void Positional(const std::string& name, const std::string& help, const Setter& set);
  void OptionalPositional(const std::string& name, const std::string& help, const Setter& set);
  void Positionals(const std::string& name, const std::string& help, std::vector<std::string>& target);
  void Option(const std::string& name, const std::string& value, const std::string& help, const Setter& set);
  /// An option that may be given many times. `add` hears each value.
  void Repeated(const std::string& name, const std::string& value, const std::string& help,
                const Setter& add);
  /// An option whose value may be left out, as some of the AWS CLI's may. `set` then hears `usual`.
  void OptionWithDefault(const std::string& name, const std::string& value, const std::string& help,
                         const std::string& usual, const Setter& set);
  void Switch(const std::string& name, const std::string& help, bool& target);

 private:
  CLI::App& command_;
  std::string group_ = "OPTIONS";
};

class Command {
 public:
  virtual ~Command() = default;
  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;
  virtual void Declare(Flags& flags) = 0;
  virtual ExitCode Run() = 0;
};

/// Parses the command line, and runs the command that it names.
ExitCode Dispatch(std::span<const std::unique_ptr<Command>> commands, int argc, char** argv);

/// A whole number from 1 up. Throws kUsage.
uint64_t ParseCount(const std::string& text);
uint64_t ParseCountFromZero(const std::string& text);

// Setters for the usual kinds of value. The target may be optional.
Flags::Setter Into(auto& target, auto parse) {
  return [&target, parse](const std::string& text) { target = parse(text); };
}

Flags::Setter Into(auto& target) {
  return [&target](const std::string& text) { target = text; };
}

}  // namespace lakepack::cli
