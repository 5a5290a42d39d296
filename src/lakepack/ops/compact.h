#pragma once

#include "lakepack/exec/file_settings.h"
#include "lakepack/exec/partition_compactor.h"
#include "lakepack/ops/conversion.h"
#include "lakepack/ops/open_table.h"
#include "lakepack/ops/run_result.h"
#include "lakepack/store/keeping_store.h"

namespace lakepack {

enum class OutputFormat : uint8_t { kParquet };
inline constexpr auto kOutputFormatNames = NameEnum<OutputFormat>("parquet");

/// Reads the value of --swap. Throws kUsage.
SwapStyle ParseSwapStyle(const std::string& text);

struct CompactOptions {
  Address table;
  std::optional<Uri> output;  ///< Write a copy there, and leave the table alone.
  PartitionFilter filter;
  FileSettings files;
  std::optional<Duration> keep_originals;
  std::optional<Duration> max_time;
  std::optional<uint64_t> max_bytes;
  std::optional<OutputFormat> to;  ///< By default, each input's own.
  TextOptions text;
  bool split_records = false;
  bool unify_schemas = false;
  shuffle::Arrangement arrangement;
  bool flatten = false;
  SwapStyle swap = SwapStyle::kDirect;  ///< Or kCatalog.
  std::optional<Duration> grace;
  std::optional<CatalogName> register_as;
};

/// Rewrites small files as right-sized ones. Making one only plans, though to convert text with no
/// schema given it must read it all. Run changes things.
class Compaction {
 public:
  /// Throws kUsage, or kFailed if there is no table here that may be compacted.
  Compaction(Session& session, CompactOptions options);

  const CompactOptions& options() const { return options_; }
  const CompactionPlan& plan() const { return plan_; }

  SwapStyle swap_style() const { return table_->swap_style(); }
  bool has_work() const { return plan_.partitions_with_work() > 0 || options_.register_as; }
  /// Empty unless text is converted.
  const ConversionSchema& schema() const { return schema_; }

  /// Without its files, once Run has begun.
  const Snapshot& snapshot() const { return snapshot_; }

  /// A problem in one partition is noted in the result, and the others go on. Call it once.
  RunResult Run(Observer& observer);

 private:
  Compaction(Session& session, const CompactOptions& options, LoadedTable loaded);

  void CompactPartition(const CompactionJob& job, const PartitionPlan& plan, const PartitionMemory& memory,
                        PartitionResult& result);
  void NoteUncopied(const PartitionPlan& plan, PartitionResult& result) const;
  Signal CheckSignal();
  Treatment treatment() const;
  void PlanSchema();

  Session& session_;
  const CompactOptions options_;
  const std::unique_ptr<Table> table_;
  KeepingStore store_;
  Snapshot snapshot_;
  const TextReading text_;
  CompactionPlan plan_;
  ConversionSchema schema_;
  std::atomic<StopCause> stopped_ = StopCause::kNone;
};

}  // namespace lakepack
