#pragma once

#include "lakepack/table/versioned_table.h"

namespace lakepack {

/// A table whose versions the caller keeps, as PyIceberg does for lakepack.iceberg.
struct ExternalTableFacts {
  std::string name;
  ManagedTable format;
  Uri root;
  Schema keys;
  /// Its live files, by their paths from the root. Each has the `location` that its outputs go to.
  std::vector<Partition> partitions;
  /// As VersionedTable has it.
  std::function<std::vector<Verdict>(std::span<const Replacement>)> publish;
};

class ExternalTable final : public VersionedTable {
 public:
  ExternalTable(Run& run, std::shared_ptr<const ExternalTableFacts> facts)
      : VersionedTable(run, facts->root), facts_(std::move(facts)) {}

  Snapshot Load(const PartitionFilter& filter) override;

 private:
  Uri OutputFolder(const std::string& folder, const Change& /*change*/) const override {
    return locations_.at(folder);
  }
  std::vector<Verdict> Publish(std::span<const Replacement> replacements) override {
    return facts_->publish(replacements);
  }

  const std::shared_ptr<const ExternalTableFacts> facts_;
  std::map<std::string, Uri> locations_;
};

}  // namespace lakepack
