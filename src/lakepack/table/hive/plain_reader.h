#pragma once

#include "lakepack/table/table_reader.h"

namespace lakepack {

/// Reads a table that is only folders of files.
class PlainReader final : public TableReader {
 public:
  PlainReader(const TableContext& context, Uri root);

  Snapshot Load(const std::vector<Comparison>& where) override;
  ObjectStore& store() override { return context_.store_of(root_); }
  std::vector<FolderValue> ValuesOf(const std::string& folder) const override;
  PartitionValues ImpliedValuesOf(const std::string& folder) const override;
  std::vector<Succession> Explain(const std::string& folder, const std::vector<DataFile>& gone) override;

 private:
  const TableContext& context_;
  const Uri root_;
  const size_t table_start_;  // Folders before this are no part of the table, whatever they are called.
};

}  // namespace lakepack
