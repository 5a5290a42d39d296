#pragma once

#include <mutex>

#include "lakepack/exec/file_sample.h"
#include "lakepack/exec/ingest/frame.h"
#include "lakepack/plan/selection.h"
#include "lakepack/runtime/run.h"
#include "lakepack/store/wrappers/attribute_store.h"
#include "lakepack/table/bucket_review.h"

namespace lakepack {

struct WriteOptions;

/// What a writer learns from its table's files, and holds records to before it accepts them. A record that is
/// accepted must be published, so none may be that would break the table. Thread-safe.
class WriteChecks {
 public:
  /// Throws kFailed if the table cannot take Parquet files, or these options. All the references must outlive
  /// it.
  WriteChecks(Run& run, ObjectStore& store, const Snapshot& snapshot, const WriteOptions& options);

  /// The store from which files are merged with new rows.
  ObjectStore& store() { return store_; }

  /// The columns of the table's files, as they name and type them. None if it has no files.
  const Schema& columns() const { return columns_; }

  /// Throws kFailed if a column has another type or spelling than the table's, or than earlier records'.
  void CheckTypes(const pq::PhysicalSchema& schema);

  /// Throws kFailed if the rows do not fit a partition's own files, or deletes would be applied to one folder
  /// of several. Not thread-safe.
  void CheckFolders(const Frame& frame);

  /// The KMS key, tags, ACL, owner and mode of the folder's newest file, or else of the table's.
  Attributes ProtectionOf(const std::string& folder);

  /// The folder with these files, and what stands against merging new rows into them.
  std::pair<Partition, PartitionReview> PartitionOf(const std::string& folder, std::vector<DataFile> files);

 private:
  const Snapshot& model() const { return siblings_ ? *siblings_ : snapshot_; }
  void ListSiblings();
  void CheckLayout() const;
  void CheckPartition(const Partition& partition, const pq::PhysicalSchema& schema);
  void SampleNewest();
  FileSample Sample(const std::string& folder, DataFile file);
  void CheckHazards(const FileSample* sample, const std::string& hidden_tags);
  const Partition* Find(const std::string& folder) const;

  Run& run_;
  AttributeStore store_;
  const Snapshot& snapshot_;
  const WriteOptions& options_;
  std::optional<Snapshot> siblings_;  // The table's other partitions, where the URI is a new one.
  std::string model_folder_;          // That of the table's newest file.
  std::set<const Partition*> checked_;
  Schema columns_;
  bool has_int96_ = false;  // Such times are instants to some readers, and to others not.
  Attributes protection_;

  std::mutex mutex_;
  BucketSettings settings_;
  std::vector<Schema> known_;      // A column must fit one of those that have it.
  std::set<std::string> folders_;  // That have data, or accepted rows.
  std::map<std::string, Attributes> protections_;
};

}  // namespace lakepack
