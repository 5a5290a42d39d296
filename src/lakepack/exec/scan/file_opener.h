#pragma once

#include <atomic>
#include <mutex>

#include "lakepack/base/error.h"
#include "lakepack/base/units.h"
#include "lakepack/exec/scan/scan_file.h"
#include "lakepack/format/parquet/types.h"

namespace lakepack {

/// Makes a scan's GETs. Each carries the ETag of the listing. Thread-safe.
class FileOpener {
 public:
  /// A file of up to `whole_file_threshold` bytes is fetched whole.
  FileOpener(ObjectStore& store, Uri root, uint64_t whole_file_threshold, const pq::Limits& limits,
             std::string spool_dir)
      : store_(store),
        root_(std::move(root)),
        threshold_(whole_file_threshold),
        limits_(limits),
        spool_dir_(std::move(spool_dir)) {}

  /// Fetches a small file, or a larger one's tail, and parses the footer. Null if the file has gone or
  /// changed.
  std::shared_ptr<const pq::RowReader> Open(const ScanFile& file, bool only_footer = false);

  /// About how many bytes Open would fetch.
  uint64_t OpeningSize(const DataFile& file) const {
    return file.size <= threshold_ ? file.size : std::min<uint64_t>(file.size, tail_guess_);
  }

  /// Fills in the extent's bytes. False if the file has gone or changed.
  bool Fetch(const ScanFile& file, pq::Extent& extent, bool to_spool);

  std::string UriOf(const ScanFile& file) const { return root_.Spell(file.key()); }
  uint64_t bytes_fetched() const { return bytes_fetched_; }

 private:
  std::optional<Blob> Get(const ScanFile& file, const std::optional<ByteRange>& range, bool to_spool);
  std::optional<Blob> GetTail(const ScanFile& file);

  ObjectStore& store_;
  const Uri root_;
  const uint64_t threshold_;
  const pq::Limits limits_;
  const std::string spool_dir_;
  std::mutex first_tail_mutex_;
  bool has_read_tail_ = false;
  std::atomic<uint64_t> tail_guess_ = 64 * kKiB;
  std::atomic<uint64_t> bytes_fetched_ = 0;
};

}  // namespace lakepack
