#include "lakepack/report/screen.h"

#include <fmt/format.h>

#include <utility>

#include "lakepack/base/text.h"

namespace lakepack {
namespace {

constexpr size_t kLongestName = 40;

// In the columns of a terminal, as fmt counts them.
size_t WidthOf(std::string_view text) {
  const size_t room = 2 * text.size();
  return room - (fmt::formatted_size("{:{}}", text, room) - text.size());
}

std::string KeepEnd(const std::string& text) {
  if (text.size() <= kLongestName) return text;
  size_t start = text.size() - kLongestName + 3;
  while ((text[start] & 0xC0) == 0x80) ++start;
  return "..." + text.substr(start);
}

}  // namespace

void Screen::Line(std::string_view text) {
  text_ += Printable(text.substr(0, text.find_last_not_of(' ') + 1));
  text_ += '\n';
}

void Screen::Paragraph(std::string_view text, std::string_view first_indent, std::string_view indent) {
  std::string line(first_indent);
  for (const std::string_view word : Split(text.substr(0, text.find_last_not_of(' ') + 1), ' ')) {
    if (line.size() > indent.size() && line.size() + word.size() > kWidth) Line(std::exchange(line, indent));
    line += fmt::format("{} ", word);
  }
  Line(line);
}

void Screen::Table(std::vector<std::vector<std::string>> rows) {
  std::vector<size_t> widths(rows.front().size());
  for (std::vector<std::string>& row : rows) {
    row.front() = KeepEnd(Printable(row.front()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], WidthOf(row[i]));
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line = fmt::format("  {:<{}}", row.front(), widths.front());
    for (size_t i = 1; i + 1 < row.size(); ++i) line += fmt::format("  {:>{}}", row[i], widths[i]);
    Line(fmt::format("{}  {}", line, row.back()));
  }
}

size_t Screen::lines() const { return std::ranges::count(text_, '\n'); }

}  // namespace lakepack
