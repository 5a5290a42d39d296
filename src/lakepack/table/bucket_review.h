#pragma once

#include "lakepack/model/hazards.h"
#include "lakepack/table/table.h"

namespace lakepack {

/// Files of one folder that are about to be replaced.
struct Replaced {
  Uri folder;
  std::string name;               ///< Of one of them. An output's name begins and ends as an input's does.
  bool flattens = false;          ///< Some lie in folders below it.
  bool covers_all_below = false;  ///< They stand for the files of every folder below it too.
  bool is_tiered = false;         ///< Some are in Intelligent-Tiering.
  Time oldest = Time::max();
  uint64_t smallest = UINT64_MAX;
  // As the replies for a sample of the table's files showed.
  std::map<std::string, std::string> tags;
  ObjectStatus sampled;
  Time sampled_modified;

  void Add(const DataFile& file);
};

struct BucketReview {
  Hazards hazards;
  std::vector<std::string> warnings;
  std::vector<std::string> unreadable;  ///< A warning for each setting that may not be read.
};

/// The settings of buckets, which are read once each, at four GETs, and one more where Intelligent-Tiering is
/// used.
class BucketSettings {
 public:
  explicit BucketSettings(Run& run) : run_(run) {}

  /// What they make of replacing those files. A table format's commit `deletes` nothing.
  BucketReview Review(const std::vector<Replaced>& replaced, bool deletes);

  /// Nothing if it may not be read.
  using Rules = std::optional<std::vector<BucketRule>>;
  const Rules& Read(const Uri& folder, BucketSetting setting);

 private:
  Run& run_;
  std::map<std::string, std::map<BucketSetting, Rules>> buckets_;
};

}  // namespace lakepack
