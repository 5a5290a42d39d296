#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <set>

#include "lakepack/base/error.h"
#include "lakepack/base/names.h"
#include "lakepack/model/hazards.h"
#include "lakepack/model/partition_filter.h"
#include "lakepack/runtime/run.h"
#include "lakepack/table/change.h"

namespace lakepack {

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
  bool pending = false;              ///< It has only its id, and Table::Flush gives the rest.
};

/// The right to change one partition. One commit at a time; KeepAlive may be called beside it. The defaults
/// are for a table that needs no lease.
class Transaction {
 public:
  /// Gives the partition back, if the store can be reached.
  virtual ~Transaction() = default;

  /// The interrupted work that had to be settled first, if any.
  virtual std::optional<Settlement> recovered() const { return std::nullopt; }

  /// The files to work on now, given those of the snapshot, if there are any.
  virtual std::vector<DataFile> Refresh(std::vector<DataFile> files) { return files; }

  /// False if Refresh left out files that earlier runs have dealt with.
  virtual bool has_all_files() const { return true; }

  /// The last batch of this one's lineage that was committed here.
  virtual std::optional<Batch> FindPublished(const Batch& /*batch*/) const { return std::nullopt; }

  /// Whether the partition still has the rows of that batch, in its own files or in those that they were
  /// merged into. Throws kConflict if another program may have moved them.
  virtual bool StillHolds(const Batch& /*batch*/) const { return true; }

  /// Why none of its files may be deleted now, from a new look at its folder and those above it, or empty.
  /// Commit asks this again.
  virtual std::string ReasonToKeepFiles() { return {}; }

  /// Throws kHeld if the partition has been taken over.
  virtual void KeepAlive() {}

  /// Throws kUnsettled if the outcome is unknown, or the change is only partly applied.
  virtual Settlement Commit(Change change) = 0;

  /// Follows a compaction's last commit. Returns a note on what is left for a later run, or nothing. If the
  /// run `is_stopping`, nothing long is begun.
  virtual std::string Finish(bool /*is_stopping*/) { return {}; }
};

/// How a change takes effect.
enum class SwapStyle : uint8_t {
  kDirect,   ///< In the folder, where a query can meet it.
  kCopy,     ///< In a copy, which then needs the files that are not merged as well.
  kCatalog,  ///< In the folder, while a catalog sends readers to an image of it.
  kCommit,   ///< As a new version of a table format.
};
inline constexpr auto kSwapStyleNames = NameEnum<SwapStyle>("direct", "copy", "catalog", "commit");

/// For SwapStyle::kCatalog.
struct PointerSettings {
  Duration grace;  ///< Longer than any query, with the time for which its engine caches the catalog.
  Duration quiet;  ///< A partition with a younger file is still being written, and is left alone.
};

/// What a compaction may do beside merging and sorting.
enum class Rewrite : uint8_t { kConvert, kFold, kFlatten, kUnify, kKeepOriginals };

/// What to do about a partition that another run holds.
enum class IfHeld : uint8_t {
  kGiveUp,
  kWait,  ///< Until its lease lapses, but give up if its owner shows life.
  kTakeOver,
};

struct Recovery {
  std::optional<Settlement> settlement;
  std::string note;  ///< As from Transaction::Finish.
};

/// Where a command reads files from, and commits changes to.
class Table {
 public:
  using Outcomes = std::map<std::string, std::expected<Settlement, Error>>;

  virtual ~Table() = default;

  /// Only reads. Must come first.
  virtual Snapshot Load(const PartitionFilter& filter) = 0;

  /// The store that holds the snapshot's files.
  virtual ObjectStore& store() = 0;

  virtual SwapStyle swap_style() const = 0;
  bool in_place() const { return swap_style() != SwapStyle::kCopy; }

  /// Why that cannot be done to this table, or empty.
  virtual std::string ObjectionTo(Rewrite /*rewrite*/) const { return {}; }

  /// A folder from which a finished output for a partition can be published without a copy, or empty.
  virtual std::string NearbySpoolDir(const std::string& /*folder*/) const { return {}; }

  /// What its owner should know before it is changed.
  virtual std::vector<std::string> Warnings() { return {}; }

  /// Those that lie in the table itself. Its bucket may have more.
  virtual Hazards FindHazards() { return {}; }

  /// Throws unless changes can be made safely. Precedes Begin.
  virtual void CheckWritable() {}

  /// Deletes what earlier runs kept for a time that has passed.
  virtual void RemoveExpired() {}

  /// Takes a partition, and settles what an earlier run left there. Throws kHeld, kConflict or kUnsettled.
  /// Thread-safe.
  virtual std::unique_ptr<Transaction> Begin(const std::string& folder) = 0;

  /// Ends the commits that are pending, and tells by id how each ended. One that is absent came to nothing.
  virtual Outcomes Flush() { return {}; }

  /// In place of Load: the folders that have a swap open or left behind, or a lease that was not released.
  virtual std::vector<Uri> FindInterrupted() { return {}; }

  /// Settles the interrupted work in one of those, and nothing else. With `abandon`, a swap that ends in a
  /// conflict is closed with its files as they are. Thread-safe.
  virtual Recovery Recover(const Uri& /*folder*/, IfHeld /*if_held*/, bool /*abandon*/) { return {}; }
};

}  // namespace lakepack
