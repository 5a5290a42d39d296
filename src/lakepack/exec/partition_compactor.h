#pragma once

#include <deque>

#include "lakepack/exec/input_decoder.h"
#include "lakepack/exec/observer.h"
#include "lakepack/exec/partition_result.h"
#include "lakepack/exec/rolling_writer.h"

namespace lakepack {

/// Whether a run should go on.
enum class Signal : uint8_t {
  kGoOn,
  kWindDown,  ///< Read no more, but commit what has been merged.
  kStop,      ///< Finish only the swap that is under way.
};

/// What the partitions of one run share.
struct CompactionJob {
  Runtime& runtime;
  Table& table;
  ObjectStore& store;  ///< The table's, or one that has kept some of its files.
  const pq::Workspace& workspace;
  Verifier& verifier;
  InputDecoder& decoder;
  Observer& observer;
  std::function<Signal()> signal;
  bool converts = false;
  bool unifies = false;
};

/// Takes one partition's files through fetch, merge, verify and commit. While one output is verified and
/// swapped in, the next is being merged. A conversion in place commits nothing until all of it is verified.
class PartitionCompactor {
 public:
  PartitionCompactor(const CompactionJob& job, Transaction& transaction, Uri folder,
                     RollingWriter::Settings settings, const PartitionMemory& memory,
                     PartitionResult& result);

  /// `reasons` has an entry for each file, which is empty for those to merge.
  void Run(std::vector<DataFile> files, const std::vector<std::optional<SkipReason>>& reasons);

 private:
  struct Deferred {
    std::deque<DataFile> files;
    std::optional<SkipReason> when_alone;
  };

  void MergeAll(std::deque<DataFile> files);
  void Unify(const std::deque<DataFile>& files, ObjectStore& store);
  void Merge(std::deque<DataFile> files, ObjectStore& store);
  void Take(Input input, RollingWriter& writer);
  void Accept(Candidate candidate);
  void CommitHeld();
  void CopySkipped();
  void Skip(DataFile file, SkipReason reason, const std::string& cause = {});
  void RefuseUnclearHeaders() const;
  std::string UriOf(const DataFile& file) const { return folder_.Spell(folder_.prefix + file.name); }
  const std::string& spool_dir() const { return settings_.output.merge.spool_dir; }
  void CommitLater(std::move_only_function<Change()> approve, const txt::Remarks& remarks = {});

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
