#include "lakepack/model/partition_spec.h"

#include <fmt/format.h>

#include "lakepack/base/clock.h"
#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/model/arrangement.h"

namespace lakepack {
namespace {

std::string UsualName(const PartitionTerm& term) {
  std::string name = term.source;
  std::ranges::replace(name, '.', '_');
  return term.transform == Transform::kIdentity ? name
                                                : fmt::format("{}_{}", name, kTransformNames[term.transform]);
}

PartitionTerm ParseTerm(std::string_view text) {
  const std::string wrong = fmt::format(
      "'{}' is not a column, a path key or year, month, day or hour of one, as in event_date=day(event_ts)",
      text);
  PartitionTerm term;
  if (const size_t equals = text.find('='); equals != std::string_view::npos) {
    term.name = Trim(text.substr(0, equals));
    Require(!term.name.empty(), wrong);
    text = Trim(text.substr(equals + 1));
  }
  if (const size_t open = text.find('('); open != std::string_view::npos) {
    const std::optional<Transform> transform = kTransformNames.Find(Lowercase(Trim(text.substr(0, open))));
    Require(transform && transform != Transform::kIdentity && text.ends_with(')'), wrong);
    term.transform = *transform;
    text = Trim(text.substr(open + 1, text.size() - open - 2));
  }
  term.source = text;
  Require(!text.empty(), wrong);
  if (term.name.empty()) term.name = UsualName(term);
  Require(IsPlainText(term.name) && !term.name.starts_with('.') && !term.name.starts_with('_'),
          fmt::format("engines would skip a folder named {}=...; give the key a name, as in name={}",
                      term.name, term.source));
  return term;
}

// Hive leaves other letters as they are. Bytes that are no plain text could not be a key in S3.
std::string Escape(std::string_view text) {
  const bool is_plain = IsPlainText(text);
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    const bool special = byte < 0x20 || byte == 0x7F || (byte > 0x7F && !is_plain) ||
                         std::string_view("\"#%'*/:=?\\{[]^").contains(c);
    escaped += special ? fmt::format("%{:02X}", byte) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

PartitionSpec ParsePartitionSpec(const std::string& text) {
  PartitionSpec spec;
  if (text == "none") return spec;
  for (const SortTerm& each : ParseColumnList(text)) {
    const PartitionTerm term = ParseTerm(each.name);
    Require(std::ranges::none_of(
                spec, [&](const auto& other) { return Lowercase(other.name) == Lowercase(term.name); }),
            fmt::format("it has the key {} twice", term.name));
    spec.push_back(term);
  }
  return spec;
}

std::string ToString(const PartitionSpec& spec) {
  std::string text;
  for (const PartitionTerm& term : spec) {
    if (!text.empty()) text += ',';
    if (term.name != UsualName(term)) text += term.name + '=';
    text += term.transform == Transform::kIdentity
                ? term.source
                : fmt::format("{}({})", kTransformNames[term.transform], term.source);
  }
  return spec.empty() ? "none" : text;
}

std::string FormatPeriod(int64_t seconds, Transform transform) {
  constexpr int64_t kDay = 86'400;
  const int64_t in_day = ((seconds % kDay) + kDay) % kDay;
  const std::string date = FormatEpochDay((seconds - in_day) / kDay);
  if (transform == Transform::kHour) return fmt::format("{}-{:02}", date, in_day / 3600);
  return date.substr(0, transform == Transform::kYear ? 4 : transform == Transform::kMonth ? 7 : 10);
}

std::string FormatKeyValue(std::string_view key, const std::optional<std::string>& value) {
  if (value == kNullPartition) return fmt::format("{}=%5F{}", Escape(key), kNullPartition.substr(1));
  return fmt::format("{}={}", Escape(key), value ? Escape(*value) : std::string(kNullPartition));
}

std::string FolderName(std::string_view key, const std::optional<std::string>& value) {
  constexpr size_t kLongestName = 255;
  std::string name = FormatKeyValue(key, value);
  if (name.size() > kLongestName)
    ThrowBadInput(fmt::format("{} is too long for a folder's name, which has 255 bytes", Excerpt(name)));
  return name;
}

}  // namespace lakepack
