#include "cli/flags.h"

#include <CLI/CLI.hpp>

#include <iostream>

#include "cli/completions.h"
#include "lakepack/base/names.h"
#include "lakepack/base/text.h"
#include "lakepack/base/version.h"
#include "lakepack/report/text.h"

namespace lakepack::cli {
namespace {

Flags::Setter Naming(const std::string& flag, const Flags::Setter& set) {
  return [flag, set](const std::string& text) {
    try {
      set(text);
    } catch (const Error& error) {
      throw Error(error.kind(), flag + ": " + error.what());
    }
  };
}

std::vector<Completion> CompletionsOf(const CLI::App& app) {
  std::vector<Completion> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands.push_back({command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames())
        commands.back().flags.push_back({name, option->get_description()});
    }
  }
  return commands;
}

}  // namespace

void Flags::Positional(const std::string& name, const std::string& help, const Setter& set) {
  command_.add_option_function<std::string>(name, set, help)->required()->option_text(" ");
}

void Flags::OptionalPositional(const std::string& name, const std::string& help, const Setter& set) {
  command_.add_option_function<std::string>(name, set, help)->option_text(" ");
}

void Flags::Positionals(const std::string& name, const std::string& help, std::vector<std::string>& target) {
  command_.add_option(name, target, help)->option_text("...");
}

void Flags::Option(const std::string& name, const std::string& value, const std::string& help,
                   const Setter& set) {
  command_.add_option_function<std::string>(name, Naming(name, set), help)->type_name(value)->group(group_);
}

void Flags::Repeated(const std::string& name, const std::string& value, const std::string& help,
                     const Setter& add) {
  const auto add_all = [add = Naming(name, add)](const std::vector<std::string>& texts) {
    std::ranges::for_each(texts, add);
  };
  command_.add_option_function<std::vector<std::string>>(name, add_all, help)
      ->allow_extra_args(false)
      ->type_name(value)
      ->group(group_);
}

void Flags::OptionWithDefault(const std::string& name, const std::string& value, const std::string& help,
                              const std::string& usual, const Setter& set) {
  const auto set_or_usual = [usual, set](const std::string& text) { set(text.empty() ? usual : text); };
  command_.add_option_function<std::string>(name, Naming(name, set_or_usual), help)
      ->expected(0, 1)
      ->option_text("[" + value + "]")
      ->group(group_);
}

void Flags::Switch(const std::string& name, const std::string& help, bool& target) {
  command_.add_flag(name, target, help)->group(group_);
}

ExitCode Dispatch(std::span<const std::unique_ptr<Command>> commands, int argc, char** argv) {
  CLI::App app("Finds, fixes and prevents the small files problem in data lakes.", "lakepack");
  app.set_version_flag("--version", "lakepack " + std::string(Version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  app.footer(
      "Exit codes: 0 done, 1 failed or refused, 2 wrong usage, 3 partly done, 4 audit alarm, 5 held or in "
      "conflict.");
  for (const auto& command : commands) {
    Flags flags(*app.add_subcommand(command->name(), command->summary())->group("Commands"));
    command->Declare(flags);
  }
  std::optional<Shell> shell;
  Flags(*app.add_subcommand("completions", "Print the script that completes these commands in a shell")
             ->group("Commands"))
      .Positional("SHELL", "bash, zsh or fish", Into(shell, OneOf(kShellNames)));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitCode::kDone;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && argc > 1) {
      std::cerr << ErrorText("'" + std::string(argv[1]) + "' is not a command; see --help");
      return ExitCode::kUsage;
    }
    std::cerr << ErrorText(std::string(error.what()) + "; see --help");
    return ExitCode::kUsage;
  } catch (const Error& error) {
    std::cerr << ErrorText(error.what());
    return ExitCodeFor(error.kind());
  }
  for (const auto& command : commands) {
    if (app.got_subcommand(command->name())) return command->Run();
  }
  if (shell) {
    std::cout << CompletionScript(*shell, CompletionsOf(app));
    return ExitCode::kDone;
  }
  std::cerr << app.help();
  return ExitCode::kUsage;
}

uint64_t ParseCountFromZero(const std::string& text) {
  Require(IsDigits(text) && text.size() <= 15, "'" + text + "' is not a whole number of up to 15 digits");
  return std::stoull(text);
}

uint64_t ParseCount(const std::string& text) {
  const uint64_t count = ParseCountFromZero(text);
  Require(count > 0, "'" + text + "' is not a whole number above zero");
  return count;
}

}  // namespace lakepack::cli
