#include "lakepack/model/predicate.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <charconv>

#include "lakepack/base/clock.h"
#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack {
namespace {

using Operator = Comparison::Operator;
using Literal = Comparison::Literal;

// A long double holds any 64-bit integer exactly.
std::optional<long double> AsNumber(std::string_view text) {
  if (text.empty() || text.find_first_not_of("-.0123456789") != std::string_view::npos) return std::nullopt;
  long double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

// Dates are in the order of their text, but for those whose year has a sign or over four digits.
std::strong_ordering CompareText(std::string_view a, std::string_view b) {
  const auto year_of = [](std::string_view text) -> std::optional<int64_t> {
    int64_t year = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), year);
    const std::string_view rest(end, text.end());
    const bool is_date = error == std::errc() && end - text.begin() >= 4 && rest.size() >= 3 &&
                         rest[0] == '-' && IsDigits(rest.substr(1, 2)) &&
                         (rest.size() == 3 || rest[3] == '-');
    return is_date ? std::optional(year) : std::nullopt;
  };
  const std::optional<int64_t> first = year_of(a);
  const std::optional<int64_t> second = year_of(b);
  return first && second && first != second ? *first <=> *second : a <=> b;
}

// Quotes keep '7' apart from 07, but numbers are never put in the order of text, where 10 comes before 9.
std::partial_ordering Compare(std::string_view value, const Literal& literal, Operator op) {
  const bool as_text =
      literal.quoted && (op == Operator::kIn || op == Operator::kNotEqual || !AsNumber(value));
  const std::optional<long double> wanted = as_text ? std::nullopt : AsNumber(literal.text);
  if (!wanted) return CompareText(value, literal.text);
  const std::optional<long double> actual = AsNumber(value);
  return actual ? *actual <=> *wanted : std::partial_ordering::unordered;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  std::vector<Comparison> Parse() && {
    ParseComparison();
    while (TakeKeyword("and")) ParseComparison();
    if (!rest_.empty()) Expected("AND");
    return std::move(comparisons_);
  }

 private:
  void ParseComparison() {
    const std::string name = TakeLiteral("a name").text;
    const auto add = [&](Operator op) { comparisons_.push_back({name, op, {TakeValue()}}); };
    if (TakeKeyword("between")) {
      add(Operator::kGreaterOrEqual);
      if (!TakeKeyword("and")) Expected("AND");
      add(Operator::kLessOrEqual);
    } else if (TakeKeyword("is")) {
      comparisons_.push_back({name, TakeKeyword("not") ? Operator::kIsNotNull : Operator::kIsNull});
      if (!TakeKeyword("null")) Expected("NULL");
    } else if (TakeKeyword("in")) {
      if (!TakeSymbol("(")) Expected("(");
      add(Operator::kIn);
      while (TakeSymbol(",")) comparisons_.back().literals.push_back(TakeValue());
      if (!TakeSymbol(")")) Expected(")");
    } else {
      add(TakeOperator());
    }
  }

  Operator TakeOperator() {
    if (TakeSymbol("!=") || TakeSymbol("<>")) return Operator::kNotEqual;
    if (TakeSymbol("<=")) return Operator::kLessOrEqual;
    if (TakeSymbol(">=")) return Operator::kGreaterOrEqual;
    if (TakeSymbol("<")) return Operator::kLess;
    if (TakeSymbol(">")) return Operator::kGreater;
    if (TakeSymbol("==") || TakeSymbol("=")) return Operator::kIn;
    Expected("=, !=, <, <=, >, >=, IN, BETWEEN or IS");
  }

  // SQL's DATE '2026-08-01' is just its text, since the column's type decides how that is read.
  Literal TakeValue() {
    Literal literal = TakeLiteral("a value");
    const std::string word = literal.quoted ? "" : Lowercase(literal.text);
    SkipSpace();
    if ((word == "date" || word == "timestamp") && rest_.starts_with('\'')) return TakeLiteral("a value");
    if (word == "current_date") return TakeCurrentDate();
    if (literal.quoted || word == "true" || word == "false" ||
        (word.find_first_not_of("0123456789+-.:etz") == std::string::npos &&
         std::ranges::any_of(word, IsDigit)))
      return literal;
    throw Error(
        ErrorKind::kUsage,
        fmt::format("cannot read the condition \"{}\": {} is no number, date or current_date. If it is "
                    "text, put it in quotes, as in '{}'",
                    text_, literal.text, literal.text));
  }

  // What follows the word: optional parentheses, and an optional number of days to go back.
  Literal TakeCurrentDate() {
    if (TakeSymbol("(") && !TakeSymbol(")")) Expected(")");
    auto day = std::chrono::floor<std::chrono::days>(SystemClock().Now());
    if (TakeSymbol("-")) {
      const std::string_view days = PeekWord();
      if (!IsDigits(days) || days.size() > 5) Expected("a number of days");
      rest_.remove_prefix(days.size());
      day -= std::chrono::days(std::stoi(std::string(days)));
    }
    return {fmt::format("{:%F}", day), /*quoted=*/true};
  }

  Literal TakeLiteral(std::string_view what) {
    const std::string_view word = PeekWord();
    if (!word.empty()) {
      rest_.remove_prefix(word.size());
      return {std::string(word), false};
    }
    if (!rest_.starts_with('\'') && !rest_.starts_with('"')) Expected(what);
    const char quote = rest_.front();
    Literal literal{.quoted = true};
    while (true) {
      const size_t end = rest_.find(quote, 1);
      if (end == std::string_view::npos) Expected("a closing quote");
      literal.text += rest_.substr(1, end - 1);
      rest_.remove_prefix(end + 1);
      if (!rest_.starts_with(quote)) return literal;
      literal.text += quote;  // A doubled quote stands for one.
    }
  }

  void SkipSpace() { rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n"))); }

  std::string_view PeekWord() {
    SkipSpace();
    return rest_.substr(0, rest_.find_first_of(" \t\r\n=!<>(),'\""));
  }

  bool TakeKeyword(std::string_view keyword) {
    if (Lowercase(PeekWord()) != keyword) return false;
    rest_.remove_prefix(keyword.size());
    return true;
  }

  bool TakeSymbol(std::string_view symbol) {
    SkipSpace();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  [[noreturn]] void Expected(std::string_view what) const {
    throw Error(ErrorKind::kUsage,
                fmt::format("cannot read the condition \"{}\": expected {} {}", text_, what,
                            rest_.empty() ? "at its end" : fmt::format("before \"{}\"", rest_)));
  }

  std::string_view text_;
  std::string_view rest_;
  std::vector<Comparison> comparisons_;
};

}  // namespace

bool Comparison::Matches(std::optional<std::string_view> value) const {
  if (!value) return op == Operator::kIsNull;
  return op == Operator::kIsNotNull || std::ranges::any_of(literals, [&](const Literal& literal) {
           return Holds(op, Compare(*value, literal, op));
         });
}

bool Comparison::Holds(Operator op, std::partial_ordering order) {
  switch (op) {
    case Operator::kIn:
      return std::is_eq(order);
    case Operator::kNotEqual:
      return std::is_neq(order);
    case Operator::kLess:
      return std::is_lt(order);
    case Operator::kLessOrEqual:
      return std::is_lteq(order);
    case Operator::kGreater:
      return std::is_gt(order);
    default:
      return std::is_gteq(order);
  }
}

std::vector<Comparison> ParsePredicate(std::string_view text) { return Parser(text).Parse(); }

}  // namespace lakepack
