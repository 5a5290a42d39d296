#pragma once

#include <deque>

#include "lakepack/exec/input.h"
#include "lakepack/runtime/memory_plan.h"
#include "lakepack/runtime/run.h"

namespace lakepack {

/// Yields a partition's files in order, downloaded and decoded, while it works ahead within bounded memory.
///
/// Files travel in small groups, since waking a thread for each tiny one would cost more than decoding it.
class Fetcher {
 public:
  /// Runs on the processor's pool. What it decodes may take `keep_bytes` of memory.
  using Decoder = std::function<void(uint64_t keep_bytes, Input& input)>;

  /// With no `decoder`, files are only downloaded.
  Fetcher(Run& run, ObjectStore& store, Uri folder, std::deque<DataFile> files, const PartitionMemory& memory,
          std::string spool_dir, Decoder decoder);
  ~Fetcher();

  std::optional<Input> Next();

  /// Stops, and returns the files that were not yielded.
  std::deque<DataFile> Abandon();

 private:
  struct Group {
    explicit Group(Run& run) : downloads(run.requests()), decoding(run.cpu()) {}

    std::vector<Input> inputs;
    uint64_t bytes = 0;         // In memory once downloaded, or what a spooled file counts as.
    uint64_t decode_bytes = 0;  // Set aside for its decoded pages.
    TaskGroup downloads;
    TaskGroup decoding;
  };

  void StartDownloads();
  void StartDecoding();
  void Decode(Group& group);
  bool Spools(const DataFile& file) const {
    return file.size > memory_.largest_file_in_memory() || file.kind == ObjectKind::kSpecial;
  }

  Run& run_;
  ObjectStore& store_;
  const Uri folder_;
  const PartitionMemory memory_;
  const std::string spool_dir_;
  const Decoder decoder_;
  std::deque<DataFile> files_;
  std::atomic<bool> abandoned_ = false;
  uint64_t started_ = 0;
  uint64_t bytes_ahead_ = 0;
  uint64_t decode_bytes_ahead_ = 0;
  size_t decoding_ = 0;  // How many groups, from the front, have begun decoding.
  size_t yielded_ = 0;   // How many inputs of the front group.
  std::deque<Group> groups_;
};

}  // namespace lakepack
