#pragma once

#include "lakepack/catalog/address.h"
#include "lakepack/commands/common/conversion.h"
#include "lakepack/commands/common/run_result.h"
#include "lakepack/exec/file_settings.h"
#include "lakepack/plan/repartition_plan.h"
#include "lakepack/requests.h"
#include "lakepack/runtime/run.h"
#include "lakepack/store/wrappers/keeping_store.h"
#include "lakepack/table/folder/journal/step_log.h"
#include "lakepack/table/folder/reading/table_reader.h"
#include "lakepack/table/open_table.h"

namespace lakepack {

struct RepartitionOptions {
  Address source;
  Uri destination;
  std::string partition_by;  ///< Or auto, for the audit's advice.
  Order sort_by;
  FileSettings files;
  uint64_t step_size =
      8 * kGiB;  ///< Of the source. It bounds the temporary folder, and what a crash repeats.
  TextOptions text;
  std::optional<CatalogName> register_as;
  RepartitionRequest request;  ///< As it was given. Its switches are read from here.
};

struct RepartitionPlan {
  Uri source;
  PartitionSpec spec;
  Order sort_by;
  uint64_t row_group_size = 0;
  FileTotals read;
  FileTotals done;  ///< By earlier runs.
  uint64_t rows_done = 0;
  std::vector<rows::DroppedKey> dropped_keys;
  std::string ddl;
  TableMetadata declared;  ///< The new table's columns and keys.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

/// Builds a table again, elsewhere, in other folders. It only reads the source. Making one only plans.
class Repartition {
 public:
  /// Throws kUsage, kFailed or kConflict.
  Repartition(Run& run, RepartitionOptions options);

  const RepartitionOptions& options() const { return options_; }
  const RepartitionPlan& plan() const { return plan_; }

  bool has_work() const { return plan_.read.files > 0 || options_.register_as; }

  /// Call it once.
  RunResult Execute();

 private:
  void OpenDestination();
  void ChooseSpec();
  void PlanColumns();
  void Resume();
  void RunSteps(RunResult& run_result);

  Run& run_;
  const RepartitionOptions options_;
  const Snapshot snapshot_;
  const TextReading text_;
  TableReader source_;
  KeepingStore store_;
  OpenedTable destination_;
  std::optional<StepLog> log_;
  std::vector<Partition> left_;  // The files that no step has.
  Schema text_schema_;
  RepartitionPlan plan_;
};

}  // namespace lakepack
