#pragma once

#include <optional>
#include <span>
#include <string>

#include "lakepack/format/parquet/encoding/values.h"
#include "lakepack/format/parquet/types.h"

namespace lakepack::pq {

/// A minimum and a maximum, as they are written. Every value lies between them.
struct Range {
  std::string min;
  std::string max;
  bool min_is_exact = true;
  bool max_is_exact = true;
};

/// Orders two values of a column whose order is defined. Neither may be NaN.
bool Less(const Column& column, std::string_view a, std::string_view b);

/// The least and greatest of the values seen.
class Bounds {
 public:
  /// No written bound is longer.
  static constexpr size_t kLongest = 1024;

  explicit Bounds(const Column& column)
      : column_(&column), doubtful_(column.order == SortOrder::kUndefined) {}

  void Add(const Values& values);
  void Add(const Values& dictionary, std::span<const uint32_t> indices);
  void Add(const Bounds& other);

  /// Bounds of at most `longest` bytes. A wrong bound hides rows, so there are none when in doubt: for an
  /// order that is not defined, or with a NaN, which engines place differently.
  std::optional<Range> ToRange(size_t longest) const;

 private:
  void Scan(size_t count, auto value_at);
  void Widen(std::string_view min, std::string_view max);

  const Column* column_;
  bool doubtful_;
  bool empty_ = true;
  std::string min_;
  std::string max_;
};

}  // namespace lakepack::pq
