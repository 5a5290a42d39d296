#pragma once

#include <functional>
#include <memory>
#include <set>

#include "lakepack/base/names.h"
#include "lakepack/base/runtime.h"
#include "lakepack/table/change.h"
#include "lakepack/table/partition_filter.h"

namespace lakepack {

/// What every kind of table is opened with.
struct TableContext {
  Runtime& runtime;
  std::function<ObjectStore&(const Uri&)> store_of;  ///< Thread-safe.
  std::optional<Uri> state;                          ///< Where the journal lives, if not in the usual place.
  std::string spool_dir;                             ///< For records too large to build in memory.
  bool single_writer = false;                        ///< Conditional writes are not relied on.
  uint64_t listing_memory = UINT64_MAX;              ///< A larger listing is refused.
  std::set<std::string> dead_runs;                   ///< Their leases are taken without waiting.
};

enum class SwapOutcome : uint8_t { kCommitted, kRolledBack, kAbandoned };
inline constexpr auto kSwapOutcomeNames = NameEnum<SwapOutcome>("committed", "rolled_back", "abandoned");

/// How a change ended. Every outcome leaves each row in the table.
struct Settlement {
  std::string id;
  SwapOutcome outcome = SwapOutcome::kCommitted;
  std::string cause;                 ///< Unless it was committed.
  std::vector<std::string> outputs;  ///< Their URIs.
  std::string receipt;               ///< Its URI.
  Duration duplicate_window{};       ///< No less than the time for which rows were visible twice.
};

/// The sole right to change one partition. One commit at a time; KeepAlive may be called beside it.
class Transaction {
 public:
  /// Gives the partition back, if the store can be reached.
  virtual ~Transaction() = default;

  /// The interrupted work that had to be settled first, if any.
  virtual std::optional<Settlement> recovered() const = 0;

  /// The files to work on now, given those of the snapshot, if there are any.
  virtual std::vector<DataFile> Refresh(std::vector<DataFile> files) = 0;
  /// False if Refresh left out files that earlier runs have dealt with.
  virtual bool has_all_files() const = 0;

  /// The last batch of this one's lineage that was committed here.
  virtual std::optional<Batch> FindPublished(const Batch& batch) const = 0;

  /// Throws kHeld if the partition has been taken over.
  virtual void KeepAlive() = 0;

  /// Throws kUnsettled if the outcome is unknown, or the change is only partly applied.
  virtual Settlement Commit(Change change) = 0;
};

/// Where a command reads files from, and commits changes to.
class Table {
 public:
  virtual ~Table() = default;

  /// Only reads. Must come first.
  virtual Snapshot Load(const PartitionFilter& filter) = 0;

  /// The store that holds the snapshot's files.
  virtual ObjectStore& store() = 0;

  /// False if changes are made to a copy, which then needs the files that are not merged as well.
  virtual bool in_place() const = 0;

  /// A folder from which a finished output for a partition can be published without a copy, or empty.
  virtual std::string NearbySpoolDir(const std::string& folder) const = 0;

  /// What its owner should know before changing these partitions.
  virtual std::vector<std::string> Warnings(const std::vector<std::string>& folders) = 0;

  /// Throws unless changes can be made safely. Precedes Begin.
  virtual void CheckWritable() = 0;

  /// Deletes what earlier runs kept for a time that has passed.
  virtual void RemoveExpired() = 0;

  /// Takes a partition, and settles what an earlier run left there. Throws kHeld, kConflict or kUnsettled.
  /// Thread-safe.
  virtual std::unique_ptr<Transaction> Begin(const std::string& folder) = 0;
};

}  // namespace lakepack
