#include "lakepack/format/parquet/scan/legacy_calendar.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "lakepack/base/error.h"

namespace lakepack::pq {
namespace {

// Since 1970.
constexpr int32_t kFirstGregorianDay = -141'427;
constexpr int64_t kFirstSecondOf1900 = -2'208'988'800;

template <typename Array>
bool HasBelow(const arrow::Array& values, int64_t least) {
  return std::ranges::any_of(static_cast<const Array&>(values),
                             [&](auto value) { return value && *value < least; });
}

bool HasOldDate(const arrow::Array& values) {
  if (values.type_id() == arrow::Type::DATE32)
    return HasBelow<arrow::Date32Array>(values, kFirstGregorianDay);
  if (values.type_id() == arrow::Type::TIMESTAMP) {
    constexpr std::array<int64_t, 4> kUnitsInSecond = {1, 1'000, 1'000'000, 1'000'000'000};
    const auto unit = static_cast<const arrow::TimestampType&>(*values.type()).unit();
    return HasBelow<arrow::TimestampArray>(values, kFirstSecondOf1900 * kUnitsInSecond.at(unit));
  }
  return std::ranges::any_of(values.data()->child_data,
                             [](const auto& child) { return HasOldDate(*arrow::MakeArray(child)); });
}

}  // namespace

// Spark 3.0 changed the calendar, and 3.1 did for INT96. Later files say if they keep to the old one.
LegacyCalendar::LegacyCalendar(const parquet::FileMetaData& metadata) {
  const auto& keys = metadata.key_value_metadata();
  if (!keys) return;
  const std::string version = keys->Get("org.apache.spark.version").ValueOr("4");
  dates_and_times = keys->Contains("org.apache.spark.legacyDateTime") || version < "3.0";
  int96 = keys->Contains("org.apache.spark.legacyINT96") || version < "3.1";
}

bool LegacyCalendar::AppliesTo(const parquet::ColumnDescriptor& column) const {
  if (column.physical_type() == parquet::Type::INT96) return int96;
  const parquet::LogicalType& type = *column.logical_type();
  // Spark never shifts a time that has no zone.
  return dates_and_times &&
         (type.is_date() || (type.is_timestamp() &&
                             static_cast<const parquet::TimestampLogicalType&>(type).is_adjusted_to_utc()));
}

void RefuseOldDates(const columnar::Batch& batch, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const auto values = batch->GetColumnByName(name); !values || !HasOldDate(*values)) continue;
    ThrowBadInput(fmt::format(
        "Spark wrote it in its legacy calendar, and {} has a date before 1582-10-15 or a time before 1900, "
        "which would read as another; leave that column out with --columns, or have Spark rewrite the file "
        "with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED",
        name));
  }
}

}  // namespace lakepack::pq
