#pragma once

#include <string>
#include <string_view>

// Users' text, spelled so that it stays text in what they paste. Each result is plain text, on one line.

namespace lakepack {

/// One word for bash or zsh. It is quoted only if it needs to be.
std::string ShellWord(std::string_view text);

/// A Python string literal.
std::string PythonString(std::string_view text);

}  // namespace lakepack
