#pragma once

#include <map>

#include "lakepack/format/parquet/schema/adaptation.h"

namespace lakepack::pq {

/// Sorts the shapes of some files into families, each with one schema that holds all its rows unchanged.
class Unifier {
 public:
  struct Example {
    std::shared_ptr<const Shape> shape;
    std::string name;  ///< Of a file that has it.
  };

  /// In what the shapes of one family may differ.
  enum class Scope : uint8_t {
    kAll,
    kNullability,  ///< Only in which fields are required. Then there are no reasons.
  };

  /// Each shape comes once. It joins the first family that it can.
  explicit Unifier(const std::vector<Example>& shapes, Scope scope = Scope::kAll);

  /// Null if files of this shape stay as they are. Thread-safe.
  const Adaptation* Find(const Shape& shape) const;

  /// True if every file stays as it is.
  bool empty() const { return adaptations_.empty(); }

  /// For each family but the first, why it is apart.
  const std::vector<std::string>& reasons() const { return reasons_; }

 private:
  std::map<uint64_t, std::pair<std::shared_ptr<const Shape>, Adaptation>> adaptations_;  // By fingerprint.
  std::vector<std::string> reasons_;
};

}  // namespace lakepack::pq
