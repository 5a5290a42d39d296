#pragma once

#include <deque>

#include "lakepack/exec/partition_result.h"
#include "lakepack/exec/rewrite/compaction_job.h"
#include "lakepack/exec/rewrite/rolling_writer.h"
#include "lakepack/store/wrappers/keeping_store.h"

namespace lakepack {

/// Takes one partition's files through fetch, merge, verify and commit. While one output is verified and
/// swapped in, the next is being merged. A conversion in place commits nothing until all of it is verified.
class PartitionCompactor {
 public:
  PartitionCompactor(const CompactionJob& job, Transaction& transaction, Uri folder,
                     RollingWriter::Settings settings, const PartitionMemory& memory,
                     PartitionResult& result);

  /// `reasons` has an entry for each file, which is empty for those to merge. Each group is merged by itself.
  void Execute(std::vector<DataFile> files, const std::vector<std::optional<SkipReason>>& reasons,
               const std::function<FileGroup(const DataFile&)>& group_of);

 private:
  struct Deferred {
    std::deque<DataFile> files;
    std::optional<SkipReason> when_alone;
  };

  // What the result counts once a change is committed.
  struct Tally {
    txt::Remarks remarks;
    shuffle::FoldCounts folded;
  };

  void MergeGroup(std::deque<DataFile> files);
  void Arrange(std::deque<DataFile> files, KeepingStore& store);
  void Unify(const std::deque<DataFile>& files, ObjectStore& store);
  void Merge(std::deque<DataFile> files, ObjectStore& store);
  void Take(Input input, uint64_t bytes_to_come, RollingWriter& writer);
  void Accept(Candidate candidate);
  void CommitHeld();
  void CopySkipped();
  void Skip(DataFile file, SkipReason reason, const std::string& cause = {});
  void RefuseUnclearHeaders() const;
  std::string UriOf(const DataFile& file) const { return Locate(folder_, file); }
  const std::string& spool_dir() const { return settings_.output.merge.spool_dir; }
  void CommitLater(std::move_only_function<Change()> approve, const Tally& tally);
  Change Approve(Candidate candidate) const;
  InputDecoder::Place place() const { return {folder_, spool_dir(), unifier_ ? &*unifier_ : nullptr}; }

  const CompactionJob& job_;
  Transaction& transaction_;
  const Uri folder_;
  const RollingWriter::Settings settings_;
  const PartitionMemory memory_;
  PartitionResult& result_;
  std::optional<pq::Unifier> unifier_;
  std::vector<DataFile> to_copy_;
  std::vector<DataFile> unclear_;
  // Files of more kinds than can be open at once. Each group is read again, by itself.
  std::map<std::pair<uint64_t, Attributes>, Deferred> deferred_;
  std::vector<Candidate> held_;
  bool held_back_ = false;  // Some text cannot be converted, so none may be.
  ThreadPool commit_thread_;
  TaskGroup commit_;
};

}  // namespace lakepack
