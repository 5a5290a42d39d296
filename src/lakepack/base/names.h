#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lakepack {

/// The spellings of an enumeration whose values count from zero, for flags, JSON and stored data.
template <typename Enum, size_t N>
struct EnumNames {
  std::array<std::string_view, N> names;

  constexpr std::string_view operator[](Enum value) const { return names.at(static_cast<size_t>(value)); }

  constexpr std::optional<Enum> Find(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) return std::nullopt;
    return static_cast<Enum>(found - names.begin());
  }
};

template <typename Enum, typename... Names>
constexpr EnumNames<Enum, sizeof...(Names)> NameEnum(Names... names) {
  return {{names...}};
}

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
