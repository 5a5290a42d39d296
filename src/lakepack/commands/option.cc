#include "lakepack/commands/option.h"

#include <fmt/ranges.h>

#include <charconv>

#include "lakepack/base/text.h"
#include "lakepack/commands/scan/scan.h"

namespace lakepack {
namespace {

uint64_t ParseCount(const std::string& text) {
  Require(IsDigits(text) && text.size() <= 15, "'" + text + "' is not a whole number of up to 15 digits");
  return std::stoull(text);
}

double ParseNumber(const std::string& text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  Require(error == std::errc() && *end == '\0' && number >= 0 && number < 1e9,
          "'" + text + "' is not a number from zero up");
  return number;
}

// Reads text into each type of field.
struct FieldParser {
  void operator()(bool* field) const {
    Require(text == option.when_alone,
            fmt::format("the only value is '{}'; put this flag after the URI", option.when_alone));
    *field = true;
  }
  void operator()(std::string* field) const { *field = text; }
  void operator()(std::optional<std::string>* field) const { *field = text; }
  void operator()(std::optional<bool>* field) const { *field = txt::ParseHeaderChoice(text); }
  void operator()(std::optional<uint64_t>* field) const {
    *field = option.type == Option::Type::kSize ? ParseSize(text) : ParseCount(text);
  }
  void operator()(std::optional<int64_t>* field) const { *field = ParseWholeFileThreshold(text); }
  void operator()(std::optional<double>* field) const { *field = ParseNumber(text); }
  void operator()(std::optional<Duration>* field) const { *field = ParseDuration(text); }
  void operator()(std::vector<std::string>* field) const { *field = {text}; }
  void operator()(std::optional<std::vector<std::string>>* field) const { *field = ParseColumnNames(text); }

  const Option& option;
  const std::string& text;
};

}  // namespace

std::string Option::flag() const {
  std::string flag = "--" + name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

void Option::Set(const std::string& text, const std::string& spelled) const {
  Require(!text.empty() || !refuses_empty || place != Place::kFlag, spelled + " is empty");
  Naming(spelled, [&] { std::visit(FieldParser{*this, text}, field); });
}

void Option::SetList(std::vector<std::string> items) const {
  if (auto* const* list = std::get_if<std::vector<std::string>*>(&field)) {
    **list = std::move(items);
  } else if (auto* const* columns = std::get_if<std::optional<std::vector<std::string>>*>(&field)) {
    **columns = std::move(items);
  } else if (!items.empty()) {
    Set(fmt::to_string(fmt::join(items, ",")), flag());
  }
}

}  // namespace lakepack
