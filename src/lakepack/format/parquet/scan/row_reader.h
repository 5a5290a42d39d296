#pragma once

#include <functional>

#include "lakepack/base/bytes/blob.h"
#include "lakepack/base/row_range.h"
#include "lakepack/format/arrow/rows.h"
#include "lakepack/model/predicate.h"

namespace parquet {
class FileMetaData;
}

namespace lakepack::pq {

/// Some bytes of a file.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
  Blob bytes;  ///< Once they have been fetched.
};

/// What to take from a file.
struct RowRequest {
  std::vector<std::string> columns;  ///< Of the top level.
  std::vector<Comparison> where;     ///< A column that the file lacks is null.
  RowRanges rows;
};

/// Row groups that are fetched and decoded together.
struct Section {
  std::vector<int> row_groups;
  std::vector<int> leaves;
  RowRanges rows;               ///< Of the file.
  std::vector<Extent> extents;  ///< What it needs that the tail lacks, with near ones joined.
  uint64_t row_count = 0;       ///< Of its row groups.
  uint64_t decoded_size = 0;    ///< An estimate.
};

/// A Parquet file whose footer has been parsed, from which rows can be read. Thread-safe.
///
/// INT96 is read in microseconds, as Spark writes it. Nanoseconds would wrap outside the years 1677 to 2262.
class RowReader {
 public:
  /// `tail` is the file's last bytes, up to all of them, and its last `footer_length` are the footer. Throws
  /// kBadInput.
  RowReader(Blob tail, uint64_t footer_length, uint64_t file_size);

  const columnar::Schema& schema() const { return schema_; }
  uint64_t row_count() const { return first_rows_.back(); }
  uint64_t memory() const { return memory_; }

  /// The value of a key in the footer.
  std::optional<std::string> ValueOf(std::string_view key) const;

  /// The row groups that may hold rows that are wanted, judged by their statistics. A section needs no more
  /// than `most_bytes` fetched, unless it is one row group. No byte is in two sections, or in one and the
  /// tail.
  std::vector<Section> Plan(const RowRequest& request, uint64_t most_bytes) const;

  /// Gives the next wanted rows of a section, some megabytes at a time, and then null. Throws kBadInput.
  using Cursor = std::move_only_function<columnar::Batch()>;

  /// The section's extents must have their bytes. With `in_parallel`, Arrow's threads share its columns.
  Cursor Read(const Section& section, std::vector<Comparison> where, bool in_parallel) const;

 private:
  std::vector<int> LeavesOf(const RowRequest& request) const;
  std::vector<std::string> ColumnsInLegacyCalendar(const std::vector<int>& leaves) const;
  bool MayPass(int row_group, const Comparison& comparison) const;
  void AddRowGroup(int row_group, Section& section) const;

  Extent tail_;
  uint64_t memory_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  columnar::Schema schema_;
  std::vector<uint64_t> first_rows_;  // Of each row group, and of none after them.
};

/// A reader that has all of a file.
std::shared_ptr<const RowReader> OpenWhole(const Blob& file);

/// Every row of a file, with all its columns.
RowReader::Cursor ReadAllRows(const Blob& file);

}  // namespace lakepack::pq
