#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lakepack/model/predicate.h"

namespace lakepack {

/// A column to order rows by. Nulls come last either way, and NaN is above every number.
struct SortTerm {
  std::string name;  ///< With dots, for a field of a struct.
  bool descending = false;
};
using Order = std::vector<SortTerm>;

/// Reads COL[:asc|:desc],... Throws kUsage.
Order ParseOrder(const std::string& text);
std::string ToString(const Order& order);

/// Reads COL,... as a rising order. Throws kUsage.
Order ParseColumnList(const std::string& text);

/// Which rows stay, and in what order.
struct Arrangement {
  Order sort_by;
  Order key;  ///< If there is one, only the latest row of each key stays. A row with a null in it has none.
  Order latest_by;  ///< The greatest is the latest, and a null the earliest.
  std::vector<Comparison> delete_when;

  bool deduplicates() const { return !key.empty(); }
  bool empty() const { return sort_by.empty() && !deduplicates(); }
  /// That of the rows that come out.
  const Order& order() const { return sort_by.empty() ? key : sort_by; }
  /// Seven characters that stand for all of it, or none if it is empty.
  std::string Mark() const;
  /// Throws kUsage.
  void Check() const;
};

/// Visits each column that it names, with the flag that does.
void ForEachNamedColumn(const Arrangement& arrangement,
                        const std::function<void(const std::string& name, std::string_view flag)>& visit);

}  // namespace lakepack
