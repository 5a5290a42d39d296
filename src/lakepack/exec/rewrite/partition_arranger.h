#pragma once

#include "lakepack/exec/rewrite/compaction_job.h"
#include "lakepack/exec/rewrite/rolling_writer.h"
#include "lakepack/exec/rewrite/shuffler.h"

namespace lakepack {

/// Sorts or folds the files of one partition, and moves rows only where it must.
class PartitionArranger {
 public:
  struct Sinks {
    std::function<void(Candidate)> output;
    std::function<void(DataFile, SkipReason, const std::string& cause)> left;
    /// Files of one schema that are in order, and follow one another, for the page merge.
    std::function<void(std::deque<DataFile>)> in_order;
  };

  /// It reads through `store`. All the references must outlive it.
  PartitionArranger(const CompactionJob& job, Transaction& transaction, ObjectStore& store,
                    const InputDecoder::Place& place, const RollingWriter::Settings& settings,
                    const PartitionMemory& memory, Sinks sinks)
      : job_(job),
        transaction_(transaction),
        store_(store),
        place_(place),
        settings_(settings),
        memory_(memory),
        sinks_(std::move(sinks)) {}

  /// Reads only the sort columns of each file first, to find those that are in order. `surveyed` is called
  /// once that is done. Throws kFailed.
  void Sort(std::deque<DataFile> files, const std::function<void()>& surveyed);

  /// Moves every row. It is the only way for a fold, and for files that are converted or widened. Throws
  /// kFailed, before any output, if a fold cannot have all the files.
  void Shuffle(std::deque<DataFile> files);

 private:
  struct Taken;

  void CheckColumns(std::span<const std::shared_ptr<const pq::Shape>> shapes) const;
  void CheckFoldIsWhole(const std::map<size_t, Taken>& families, const std::string& missing) const;
  std::string UriOf(const DataFile& file) const { return Locate(place_.folder, file); }

  const CompactionJob& job_;
  Transaction& transaction_;
  ObjectStore& store_;
  const InputDecoder::Place& place_;
  const RollingWriter::Settings& settings_;
  const PartitionMemory memory_;
  const Sinks sinks_;
  bool columns_checked_ = false;
};

}  // namespace lakepack
