#pragma once

#include <map>
#include <mutex>

#include "lakepack/format/rows/key_encoder.h"
#include "lakepack/format/rows/record.h"
#include "lakepack/format/rows/row_sum.h"

namespace lakepack::rows {

/// Tells which rows pass all of some comparisons.
class RowTest {
 public:
  /// With no comparisons, no row passes. Throws kFailed for a column that cannot be compared so.
  RowTest(const pq::PhysicalSchema& schema, const std::vector<Comparison>& comparisons);

  void Load(const pq::RowBlock& block);
  bool Passes(size_t row) const;

 private:
  std::vector<std::pair<FlatColumn, Comparison>> tests_;
};

struct DedupCounts {
  uint64_t kept = 0;
  uint64_t superseded = 0;  ///< By a later row, or a tombstone, or a copy of themselves.
  uint64_t deleted = 0;     ///< Tombstones that were the latest of their key.

  DedupCounts& operator+=(const DedupCounts& other) {
    kept += other.kept;
    superseded += other.superseded;
    deleted += other.deleted;
    return *this;
  }
};

/// Decides the fate of records that come in order of identity, with the latest of each first.
class Deduplicator {
 public:
  enum class Fate : uint8_t {
    kKept,
    kDropped,
    kTied,  ///< It differs from the latest of its key, and is as late. It counts as kept.
  };

  Fate Judge(const Record& record);

  /// Of the key that was last judged.
  Record latest() const { return Record(latest_.data()); }
  const DedupCounts& counts() const { return counts_; }
  const RowSum& dropped() const { return dropped_; }

 private:
  Buffer latest_;
  DedupCounts counts_;
  RowSum dropped_;
};

/// Finds the survivors of deduplication a second time, with no sorting, for as many keys as fit in a little
/// memory. Which keys those are depends only on their hashes. Thread-safe.
class DedupWitness {
 public:
  /// `version` is the lower, the later the row.
  void SeeInput(uint64_t key_hash, std::string_view version, const Record::Header& row);

  // Once every input has been seen. Each throws kBadInput.
  void SeeOutput(uint64_t key_hash, uint64_t row_hash);
  void CheckNoneIsMissing() const;

 private:
  struct Latest {
    std::string version;
    uint64_t hash;
    bool survives;
    bool is_tied = false;
  };

  std::atomic<uint64_t> last_key_hash_ = UINT64_MAX;
  std::mutex mutex_;
  std::map<uint64_t, Latest> latest_;
  uint64_t bytes_ = 0;
};

}  // namespace lakepack::rows
