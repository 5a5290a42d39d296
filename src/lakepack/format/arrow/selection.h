#pragma once

// Private to this folder and to parquet/: it includes Arrow.

#include <arrow/type_fwd.h>

#include <compare>
#include <functional>
#include <span>

#include "lakepack/base/row_range.h"
#include "lakepack/format/arrow/rows.h"
#include "lakepack/model/predicate.h"

namespace lakepack::columnar {

/// A comparison whose literals have been read as values of one column's type.
///
/// Integers, decimals and times compare exactly. Floats follow IEEE 754, so NaN passes only !=. Text compares
/// by bytes. A time with no zone is UTC. Null passes only IS NULL.
class ColumnTest {
 public:
  /// Throws kUsage if the type cannot be compared, or a literal is not of it.
  ColumnTest(const Comparison& comparison, const arrow::DataType& type);

  /// Clears `keep` for each row that fails. The values must be of the type given.
  void Apply(const arrow::Array& values, std::span<uint8_t> keep) const;

  /// False if no value from `least` to `most` can pass. Each is an array of one value.
  bool MayPassBetween(const arrow::Array& least, const arrow::Array& most) const;

 private:
  struct Literal {
    __int128 floor = 0;  // In the column's units.
    bool has_fraction = false;
    double real = 0;
    std::string text;
  };
  using Comparer = std::function<std::partial_ordering(int64_t row, const Literal&)>;

  static std::optional<Literal> ReadLiteral(const std::string& text, const arrow::DataType& type);
  static std::optional<Literal> ReadExact(std::string_view text, int scale);
  static std::optional<Literal> ReadInstant(const std::string& text, int64_t nanoseconds_in_unit);
  static Comparer ComparerOf(const arrow::Array& values);

  Comparison::Operator op_;
  std::vector<Literal> literals_;
};

/// Throws kUsage if the comparison cannot apply to its column. One that the schema lacks is all null.
void CheckComparison(const Schema& stored, const Comparison& comparison);

/// The rows of a batch that lie in `ranges` and pass every comparison. Columns that the batch lacks are not
/// tested.
Batch Select(const Batch& batch, const RowRanges& ranges, std::span<const Comparison> where);

}  // namespace lakepack::columnar
