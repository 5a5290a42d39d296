#pragma once

#include <span>
#include <string>
#include <vector>

#include "lakepack/base/names.h"

namespace lakepack::cli {

enum class Shell : uint8_t { kBash, kZsh, kFish };
inline constexpr auto kShellNames = NameEnum<Shell>("bash", "zsh", "fish");

/// A command, or a flag without its dashes.
struct Completion {
  std::string name;
  std::string help;
  std::vector<Completion> flags;
};

/// A script that completes the commands and their flags, and leaves all else to the shell's own files.
std::string CompletionScript(Shell shell, std::span<const Completion> commands);

}  // namespace lakepack::cli
