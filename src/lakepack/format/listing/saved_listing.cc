#include "lakepack/format/listing/saved_listing.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "lakepack/base/clock.h"
#include "lakepack/base/error.h"
#include "lakepack/format/text/io/lines.h"

namespace lakepack {
namespace {

// The size, with its unit if it has one, is aligned right in a column that ends here.
constexpr size_t kEndOfSize = 30;
constexpr uint64_t kLargestSize = uint64_t{1} << 46;

std::string_view WithoutIndent(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(" \t")));
}

// 0 if `word` is no unit.
double BytesIn(std::string_view word) {
  constexpr std::array<std::string_view, 5> kUnits = {"Bytes", "KiB", "MiB", "GiB", "TiB"};
  const auto* unit = std::ranges::find(kUnits, word == "Byte" ? "Bytes" : word);
  return unit == kUnits.end() ? 0 : std::pow(1024.0, unit - kUnits.begin());
}

// "2026-08-27 13:05:09      12345 key", or "2026-08-27 13:05:09   12.1 KiB key".
std::optional<ListedKey> ReadEntry(std::string_view line, bool& rounded) {
  const std::optional<TimeInText> time = ReadTime(line);
  if (!time || time->fields < 6 || !line.substr(time->length).starts_with(' ')) return std::nullopt;
  std::string_view rest = WithoutIndent(line.substr(time->length));
  double size = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), size, std::chars_format::fixed);
  if (error != std::errc() || end == rest.end() || *end != ' ') return std::nullopt;
  const bool fraction = std::string_view(rest.begin(), end).contains('.');
  rest = std::string_view(end + 1, rest.end());
  // A key may begin with a word such as "Bytes" too.
  const bool may_have_unit =
      rest.contains(' ') && (fraction || std::cmp_less(end - line.begin(), kEndOfSize));
  if (const double unit = may_have_unit ? BytesIn(rest.substr(0, rest.find(' '))) : 0; unit > 0) {
    size *= unit;
    rounded |= unit > 1;
    rest.remove_prefix(rest.find(' ') + 1);
  } else if (fraction) {
    return std::nullopt;
  }
  if (rest.empty() || !(size >= 0 && size < kLargestSize)) return std::nullopt;
  return ListedKey{.key = rest, .size = static_cast<uint64_t>(std::llround(size)), .modified = time->time};
}

}  // namespace

ListingSummary ReadSavedListing(const Blob& text, const std::function<void(const ListedKey&)>& visit) {
  ListingSummary summary;
  ForEachLine(text, [&](std::string_view line, uint64_t number) {
    line = WithoutIndent(line);
    if (const std::optional<ListedKey> entry = ReadEntry(line, summary.rounded_sizes)) {
      ++summary.keys;
      visit(*entry);
    } else if (line.starts_with("Total Objects:")) {
      const std::string_view digits = WithoutIndent(line.substr(line.find(':') + 1));
      uint64_t count = 0;
      std::from_chars(digits.begin(), digits.end(), count);
      summary.claimed_keys = summary.claimed_keys.value_or(0) + count;
    } else if (line.starts_with("PRE ")) {
      ThrowBadInput(fmt::format("line {} names a folder; save the listing again with --recursive", number));
    } else if (!line.empty() && !line.starts_with("Total Size:")) {
      ThrowBadInput(fmt::format(
          "line {} is not a date, a time, a size and a key, as 'aws s3 ls --recursive' prints them: {}",
          number, line.substr(0, 120)));
    }
  });
  return summary;
}

}  // namespace lakepack
