#pragma once

#include "lakepack/exec/ingest/write_ahead_log.h"
#include "lakepack/exec/partition_result.h"
#include "lakepack/exec/rewrite/rewrite_partition.h"
#include "lakepack/exec/rewrite/shuffler.h"
#include "lakepack/plan/selection.h"

namespace lakepack {

/// Turns the backlog of one folder into files, and commits them with the range of the write-ahead log that
/// they hold.
class Publisher {
 public:
  /// What the folders of one writer share.
  struct Job {
    Run& run;
    InPlaceTable& table;
    const Uri& root;

    std::string temp_dir;  ///< For temporary files.
    ObjectStore& store;    ///< The table's.
    /// What new files in a folder take from the table's own. Thread-safe.
    std::function<Attributes(const std::string& folder)> protection_of;
    /// What is known of a folder that new rows are merged into. Thread-safe.
    std::function<std::pair<Partition, PartitionReview>(const std::string& folder,
                                                        std::vector<DataFile> files)>
        partition_of;
    bool assume_plain = false;
    Duration keep_originals{};  ///< Those of an upsert.
  };

  /// `folder` is under the table. All the references must outlive it.
  Publisher(const Job& job, const WriteAheadLog& wal, const std::string& folder,
            WriteAheadLog::Backlog& backlog, const PartitionMemory& memory, PartitionResult& result);

  /// True if the backlog may be enough for a file of the target size.
  static bool MayFillFile(const WriteAheadLog::Backlog& backlog, const WriteSettings& settings);

  /// Publishes as many files of the target size as there are rows for, measured by encoding them.
  void PublishFull();
  /// Publishes all of it, in one swap. Returns the rows that receipts show were published before.
  uint64_t PublishAll();

 private:
  struct Stored {
    DataFile file;
    std::shared_ptr<const pq::PhysicalSchema> schema;
    Attributes attributes;
    bool holds_key = false;
  };
  using Pieces = std::ranges::subrange<std::deque<WriteAheadLog::Piece>::const_iterator>;
  using ScratchVisitor = std::function<void(const std::shared_ptr<const pq::InputFile>&, size_t number)>;

  LeasedTransaction& transaction();
  InputSource source() const {
    return {job_.run, job_.store, folder_, memory_, job_.temp_dir, transaction_.get()};
  }
  Batch BatchOf(const Pieces& pieces) const;
  uint64_t ForgetPublished();
  std::optional<uint64_t> Digest();
  void ForEachScratch(const Pieces& pieces, const ScratchVisitor& visit) const;
  Shuffler::Upsert KeysOf(const Pieces& pieces) const;
  std::vector<Stored> ListStored(const Shuffler::Upsert* upsert, const pq::PhysicalSchema& own);
  std::vector<Stored> ChooseStored(const Pieces& pieces, const Shuffler::Upsert* upsert);
  static pq::Unifier Unite(const std::vector<Stored>& stored, const Pieces& pieces);
  std::vector<Candidate> Encode(const Pieces& pieces, uint64_t file_size, bool with_stored);
  void Commit(const Pieces& pieces, std::vector<Candidate> outputs);

  const Job& job_;
  const WriteAheadLog& wal_;
  const WriteSettings& settings_;
  const Uri folder_;
  WriteAheadLog::Backlog& backlog_;
  const PartitionMemory memory_;
  PartitionResult& result_;
  RewriteJob rewrite_;
  std::unique_ptr<LeasedTransaction> transaction_;
  std::optional<uint64_t> digest_;
};

}  // namespace lakepack
