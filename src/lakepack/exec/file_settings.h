#pragma once

#include "lakepack/base/names.h"
#include "lakepack/format/parquet/merge/merger.h"
#include "lakepack/plan/selection.h"
#include "lakepack/runtime/memory_plan.h"

namespace lakepack {

enum class VerifyLevel : uint8_t {
  kRows,    ///< Row counts only, which misses changed values.
  kValues,  ///< Every level and value of the output, and a sample of the inputs, read by other means.
  kFull,    ///< Every input too.
};
inline constexpr auto kVerifyLevelNames = NameEnum<VerifyLevel>("rows", "values", "full");

/// How files are made, for each command that writes them.
struct FileSettings {
  SizePolicy sizes;
  std::optional<uint64_t> row_group_size;
  std::optional<pq::Codec> compression;  ///< By default, the inputs'.
  VerifyLevel verify = VerifyLevel::kValues;

  uint64_t row_group_aim() const { return row_group_size.value_or(kUsualRowGroupSize); }

  /// Throws kUsage.
  void Check() const;

  /// What a plan should say of these settings.
  std::vector<std::string> Warnings() const;

  pq::MergeSettings ForMerge(const PartitionMemory& memory, std::string temp_dir) const;
};

/// Reads the value of --compression. Throws kUsage.
pq::Codec ParseCodec(const std::string& text);

}  // namespace lakepack
