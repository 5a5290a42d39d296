#include "lakepack/format/arrow/selection.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>
#include <arrow/util/value_parsing.h>
#include <fmt/format.h>

#include <charconv>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/format/arrow/plain_types.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::columnar {
namespace {

using Operator = Comparison::Operator;
using arrow::Type;

constexpr std::array<int64_t, 4> kNanosecondsInUnit = {1'000'000'000, 1'000'000, 1000, 1};
constexpr int64_t kNanosecondsInDay = 86'400 * kNanosecondsInUnit[0];
constexpr size_t kMostDigits = 38;

template <typename Real>
std::optional<double> ReadReal(const std::string& text) {
  Real value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && *end == '\0' ? std::optional<double>(value) : std::nullopt;
}

// Calls `visit` with a pointer to the values, for the types that are stored as plain integers.
bool VisitIntegers(const arrow::Array& array, auto visit) {
  const auto as = [&]<typename T>(T /*tag*/) {
    visit(array.data()->GetValues<T>(1));
    return true;
  };
  switch (array.type_id()) {
    case Type::INT8:  // NOLINT(bugprone-branch-clone): the types differ.
      return as(int8_t());
    case Type::INT16:
      return as(int16_t());
    case Type::INT32:
    case Type::DATE32:
      return as(int32_t());
    case Type::INT64:
    case Type::TIMESTAMP:
      return as(int64_t());
    case Type::UINT8:
      return as(uint8_t());
    case Type::UINT16:
      return as(uint16_t());
    case Type::UINT32:
      return as(uint32_t());
    case Type::UINT64:
      return as(uint64_t());
    default:
      return false;
  }
}

}  // namespace

ColumnTest::ColumnTest(const Comparison& comparison, const arrow::DataType& type) : op_(comparison.op) {
  if (type.id() == Type::NA) return;
  for (const Comparison::Literal& literal : comparison.literals) {
    std::optional<Literal> read = ReadLiteral(literal.text, type);
    Require(read.has_value(), fmt::format("--where cannot compare the column {}, which is {}, with '{}'",
                                          comparison.name, type.ToString(), literal.text));
    literals_.push_back(std::move(*read));
  }
}

void ColumnTest::Apply(const arrow::Array& values, std::span<uint8_t> keep) const {
  const Comparer compare = literals_.empty() ? nullptr : ComparerOf(values);
  for (int64_t row = 0; row < values.length(); ++row) {
    if (keep[row] == 0) continue;
    const auto holds = [&](const Literal& literal) { return Comparison::Holds(op_, compare(row, literal)); };
    const bool passes = values.IsNull(row)
                            ? op_ == Operator::kIsNull
                            : op_ == Operator::kIsNotNull || std::ranges::any_of(literals_, holds);
    keep[row] = passes ? 1 : 0;
  }
}

// Each test is written so that a bound of NaN rules out nothing.
bool ColumnTest::MayPassBetween(const arrow::Array& least, const arrow::Array& most) const {
  if (literals_.empty()) return true;
  const Comparer compare_least = ComparerOf(least);
  const Comparer compare_most = ComparerOf(most);
  return std::ranges::any_of(literals_, [&](const Literal& literal) {
    const std::partial_ordering low = compare_least(0, literal);
    const std::partial_ordering high = compare_most(0, literal);
    switch (op_) {
      case Operator::kIn:
        return !std::is_gt(low) && !std::is_lt(high);
      case Operator::kLess:
        return !std::is_gteq(low);
      case Operator::kLessOrEqual:
        return !std::is_gt(low);
      case Operator::kGreater:
        return !std::is_lteq(high);
      case Operator::kGreaterOrEqual:
        return !std::is_lt(high);
      default:  // Bounds leave NaN out, and it differs from everything.
        return !std::is_eq(low) || !std::is_eq(high) || arrow::is_floating(least.type_id());
    }
  });
}

std::optional<ColumnTest::Literal> ColumnTest::ReadLiteral(const std::string& text,
                                                           const arrow::DataType& type) {
  const auto as_real = [](double value) { return Literal{.real = value}; };
  if (arrow::is_integer(type.id())) return ReadExact(text, 0);
  switch (type.id()) {
    case Type::BOOL:
      return ReadExact(Lowercase(text) == "true" ? "1" : Lowercase(text) == "false" ? "0" : text, 0);
    case Type::DECIMAL128:
      return ReadExact(text, static_cast<const arrow::DecimalType&>(type).scale());
    case Type::FLOAT:  // Rounded as the column's own values were, so that x = 0.1 can hold.
      return ReadReal<float>(text).transform(as_real);
    case Type::DOUBLE:
      return ReadReal<double>(text).transform(as_real);
    case Type::DATE32:
      return ReadInstant(text, kNanosecondsInDay);
    case Type::TIMESTAMP:
      return ReadInstant(text, kNanosecondsInUnit.at(static_cast<const arrow::TimestampType&>(type).unit()));
    case Type::STRING:
    case Type::BINARY:
      return Literal{.text = text};
    default:
      return std::nullopt;
  }
}

std::optional<ColumnTest::Literal> ColumnTest::ReadExact(std::string_view text, int scale) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const size_t point = std::min(text.find('.'), text.size());
  std::string digits =
      fmt::format("{}{}", text.substr(0, point), text.substr(std::min(point + 1, text.size())));
  if (!IsDigits(digits) || scale < 0) return std::nullopt;
  Literal literal{.has_fraction = digits.find_first_not_of('0', point + scale) != std::string::npos};
  digits.resize(point + scale, '0');
  digits.erase(0, digits.find_first_not_of('0'));
  // A longer number lies beyond every value, just as this one does.
  if (digits.size() > kMostDigits) digits = '1' + std::string(kMostDigits, '0');
  for (const char digit : digits) literal.floor = (literal.floor * 10) + (digit - '0');
  if (negative) literal.floor = -literal.floor - (literal.has_fraction ? 1 : 0);
  return literal;
}

// A coarse unit reaches further, and a fine one takes more digits.
std::optional<ColumnTest::Literal> ColumnTest::ReadInstant(const std::string& text,
                                                           int64_t nanoseconds_in_unit) {
  for (const arrow::TimeUnit::type unit : arrow::TimeUnit::values()) {
    int64_t count = 0;
    if (!(*arrow::TimestampParser::MakeISO8601())(text.data(), text.size(), unit, &count)) continue;
    const __int128 nanoseconds = __int128{count} * kNanosecondsInUnit.at(unit);
    const __int128 remainder = nanoseconds % nanoseconds_in_unit;
    return Literal{.floor = (nanoseconds / nanoseconds_in_unit) - (remainder < 0 ? 1 : 0),
                   .has_fraction = remainder != 0};
  }
  return std::nullopt;
}

ColumnTest::Comparer ColumnTest::ComparerOf(const arrow::Array& values) {
  const auto exact = [](auto value_at) -> Comparer {
    return [value_at](int64_t row, const Literal& literal) -> std::partial_ordering {
      const __int128 value = value_at(row);  // NOLINT(bugprone-signed-char-misuse): it is a number.
      return value == literal.floor && literal.has_fraction ? std::strong_ordering::less
                                                            : value <=> literal.floor;
    };
  };
  const auto real = [](const auto* numbers) -> Comparer {
    return [numbers](int64_t row, const Literal& literal) { return double{numbers[row]} <=> literal.real; };
  };
  if (Comparer found; VisitIntegers(values, [&](const auto* numbers) {
        found = exact([numbers](int64_t row) { return numbers[row]; });
      }))
    return found;
  switch (values.type_id()) {
    case Type::BOOL:
      return exact(
          [&](int64_t row) { return static_cast<const arrow::BooleanArray&>(values).Value(row) ? 1 : 0; });
    case Type::DECIMAL128:
      return exact([&](int64_t row) {
        const arrow::Decimal128 value(static_cast<const arrow::Decimal128Array&>(values).GetValue(row));
        return (__int128{value.high_bits()} << 64) | value.low_bits();
      });
    case Type::FLOAT:
      return real(values.data()->GetValues<float>(1));
    case Type::DOUBLE:
      return real(values.data()->GetValues<double>(1));
    default:
      return [&](int64_t row, const Literal& literal) {
        return static_cast<const arrow::BinaryArray&>(values).GetView(row) <=> literal.text;
      };
  }
}

void CheckComparison(const Schema& stored, const Comparison& comparison) {
  if (const auto field = stored->GetFieldByName(comparison.name))
    std::ignore = ColumnTest(comparison, *PlainType(field->type()));
}

Batch Select(const Batch& batch, const RowRanges& ranges, std::span<const Comparison> where) {
  if (where.empty() && ranges.size() == 1)
    return batch->Slice(static_cast<int64_t>(ranges[0].begin),
                        static_cast<int64_t>(ranges[0].end - ranges[0].begin));
  std::vector<uint8_t> keep(batch->num_rows());
  for (const RowRange& range : ranges) std::fill(keep.begin() + range.begin, keep.begin() + range.end, 1);
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (int i = 0; i < batch->num_columns(); ++i) {
    const auto& column = columns.emplace_back(CastTo(batch->column(i), PlainType(batch->column(i)->type())));
    fields.push_back(arrow::field(batch->column_name(i), column->type()));
    for (const Comparison& comparison : where) {
      if (comparison.name == batch->column_name(i))
        ColumnTest(comparison, *column->type()).Apply(*column, keep);
    }
  }
  const int64_t kept = std::ranges::count(keep, 1);
  if (kept < batch->num_rows()) {
    arrow::BooleanBuilder builder(ArrowPool());
    Check(builder.AppendValues(keep));
    const std::shared_ptr<arrow::Array> mask = Unwrap(builder.Finish());
    arrow::compute::ExecContext context(ArrowPool());
    for (auto& column : columns)
      column = Unwrap(arrow::compute::Filter(column, mask, arrow::compute::FilterOptions(), &context))
                   .make_array();
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), kept, std::move(columns));
}

}  // namespace lakepack::columnar
