#pragma once

#include "lakepack/format/arrow/rows.h"

namespace parquet {
class ColumnDescriptor;
class FileMetaData;
}  // namespace parquet

namespace lakepack::pq {

// Before version 3, and on request since, Spark writes old dates and times in the Julian calendar, and shifts
// them when it reads them back.  The shift of a time depends on Java's time zones.

/// Which of a file's values its writer would read as others than those stored.
struct LegacyCalendar {
  explicit LegacyCalendar(const parquet::FileMetaData& metadata);

  /// True if a value of this leaf column may be one.
  bool AppliesTo(const parquet::ColumnDescriptor& column) const;

  bool dates_and_times = false;
  bool int96 = false;
};

/// Throws kBadInput if a column of these `names` has a date before 1582-10-15, or a time before 1900.
void RefuseOldDates(const columnar::Batch& batch, const std::vector<std::string>& names);

}  // namespace lakepack::pq
