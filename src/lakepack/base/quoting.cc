#include "lakepack/base/quoting.h"

#include "lakepack/base/text.h"

namespace lakepack {
namespace {

std::string Backslashed(std::string_view text, char quote) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || c == quote) escaped += '\\';
    escaped += c;
  }
  return quote + Printable(escaped) + quote;
}

}  // namespace

std::string ShellWord(std::string_view text) {
  constexpr std::string_view kHarmless =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:/.,@%";
  if (!text.empty() && text.find_first_not_of(kHarmless) == std::string_view::npos) return std::string(text);
  if (IsPlainText(text) && !text.contains('\'')) return '\'' + std::string(text) + '\'';
  return '$' + Backslashed(text, '\'');
}

std::string PythonString(std::string_view text) { return Backslashed(text, '"'); }

}  // namespace lakepack
