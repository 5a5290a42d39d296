#pragma once

#include <map>

#include "lakepack/format/parquet/schema/adaptation.h"

namespace lakepack::pq {

/// Sorts the physical schemas of some files into families, each with one schema that holds all its rows
/// unchanged.
class Unifier {
 public:
  struct Example {
    std::shared_ptr<const PhysicalSchema> schema;
    std::string name;  ///< Of a file that has it.
  };

  /// In what the physical schemas of one family may differ.
  enum class Scope : uint8_t {
    kAll,
    kNullability,  ///< Only in which fields are required. Then there are no reasons.
  };

  /// Each physical schema comes once. It joins the first family that it can.
  explicit Unifier(const std::vector<Example>& schemas, Scope scope = Scope::kAll);

  /// Null if files of this physical schema stay as they are. Thread-safe.
  const Adaptation* Find(const PhysicalSchema& schema) const;

  /// True if every file stays as it is.
  bool empty() const { return adaptations_.empty(); }

  /// For each family but the first, why it is apart.
  const std::vector<std::string>& reasons() const { return reasons_; }

 private:
  std::map<uint64_t, std::pair<std::shared_ptr<const PhysicalSchema>, Adaptation>>
      adaptations_;  // By fingerprint.
  std::vector<std::string> reasons_;
};

}  // namespace lakepack::pq
