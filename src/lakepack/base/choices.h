#pragma once

#include <span>
#include <string>

namespace lakepack {

/// Throws kUsage, with the choices.
[[noreturn]] void RefuseChoice(const std::string& text, std::span<const std::string_view> choices);

/// A parser for the spellings of an enumeration.
auto OneOf(const auto& names) {
  return [&names](const std::string& text) {
    if (const auto value = names.Find(text)) return *value;
    RefuseChoice(text, names.names);
  };
}

}  // namespace lakepack
