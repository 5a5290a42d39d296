#include "cli/completions.h"

#include <fmt/ranges.h>

#include "lakepack/base/text.h"

namespace lakepack::cli {
namespace {

std::string ForBash(std::span<const Completion> commands) {
  std::string cases;
  for (const Completion& command : commands) {
    cases += fmt::format("      {}) words='--{}' ;;\n", command.name,
                         fmt::join(command.flags | std::views::transform(&Completion::name), " --"));
  }
  return fmt::format(R"(_lakepack() {{
  local words=
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  elif [[ $2 == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _lakepack lakepack
)",
                     fmt::join(commands | std::views::transform(&Completion::name), " "), cases);
}

std::string ForZsh(std::span<const Completion> commands) {
  const auto described = [](std::span<const Completion> all, std::string_view dashes) {
    std::string words;
    for (const Completion& each : all)
      words += ' ' + ShellWord(fmt::format("{}{}:{}", dashes, each.name, each.help));
    return words;
  };
  std::string cases;
  for (const Completion& command : commands)
    cases += fmt::format("    {}) choices=({} ) ;;\n", command.name, described(command.flags, "--"));
  return fmt::format(R"(#compdef lakepack
local -a choices
if ((CURRENT == 2)); then
  choices=({} )
elif [[ $PREFIX == -* ]]; then
  case $words[2] in
{}  esac
fi
_describe lakepack choices || _files
)",
                     described(commands, ""), cases);
}

std::string FishWord(std::string_view text) {
  std::string word = "'";
  for (const char each : text) {
    if (each == '\'' || each == '\\') word += '\\';
    word += each;
  }
  return word + '\'';
}

std::string ForFish(std::span<const Completion> commands) {
  std::string script;
  for (const Completion& command : commands) {
    script += fmt::format("complete -c lakepack -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                          FishWord(command.help));
    for (const Completion& flag : command.flags) {
      script += fmt::format("complete -c lakepack -n '__fish_seen_subcommand_from {}' -l {} -d {}\n",
                            command.name, flag.name, FishWord(flag.help));
    }
  }
  return script;
}

}  // namespace

std::string CompletionScript(Shell shell, std::span<const Completion> commands) {
  return std::array{ForBash, ForZsh, ForFish}.at(std::to_underlying(shell))(commands);
}

}  // namespace lakepack::cli
