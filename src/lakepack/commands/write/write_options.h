#pragma once

#include "lakepack/catalog/address.h"
#include "lakepack/commands/common/conversion.h"
#include "lakepack/exec/ingest/write_ahead_log.h"
#include "lakepack/model/hazards.h"
#include "lakepack/model/partition_spec.h"
#include "lakepack/requests.h"

namespace lakepack {

enum class InputFormat : uint8_t { kJson, kCsv, kArrow };

/// Throws kUsage.
InputFormat ParseInputFormat(const std::string& text);

struct WriteOptions {
  Address table;
  PartitionSpec partition_by;
  WriteSettings settings;
  Duration max_delay = std::chrono::minutes(15);
  std::optional<InputFormat> format;  ///< By default, detected from each input.
  std::string rejects;                ///< A local file for bad records. With none, the first is an error.
  TextOptions text;
  HazardSet accept;

  bool keys_stay_in_partition = false;
  std::optional<Duration> keep_originals;  ///< Of an upsert. By default a week, and zero for none.
  bool only_recovers = false;              ///< It publishes what dead writers left, and takes no records.
  bool publishes_overtaken = false;        ///< Even what WriteAheadLog::is_overtaken holds back.
  bool has_table_keys = false;             ///< The writer has taken `partition_by` from the table.
  WriteRequest request;                    ///< As it was given. Its switches are read from here.
};

/// Throws kUsage. It drops the columns that name a folder from the sort and the key.
WriteOptions Checked(WriteOptions options);

/// With the table's own partitioning, if none was given. Throws kUsage if another was.
WriteOptions FitToTable(WriteOptions options, Run& run, const Snapshot& snapshot);

}  // namespace lakepack
