// The page index of merged files, as libparquet reads it.

#include <arrow/io/memory.h>
#include <gtest/gtest.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/page_index.h>

#include <random>

#include "tests/support/lake.h"
#include "tests/support/parquet_files.h"

namespace lakepack::test {
namespace {

void ExpectIndexDescribes(parquet::RowGroupPageIndexReader& reader, int column,
                          std::span<const std::optional<int64_t>> values) {
  const auto bounds = std::static_pointer_cast<parquet::Int64ColumnIndex>(reader.GetColumnIndex(column));
  const std::vector<parquet::PageLocation> pages = reader.GetOffsetIndex(column)->page_locations();
  ASSERT_EQ(bounds->null_pages().size(), pages.size());
  for (size_t i = 0; i < pages.size(); ++i) {
    const size_t end = i + 1 < pages.size() ? pages[i + 1].first_row_index : values.size();
    std::vector<int64_t> present;
    for (size_t row = pages[i].first_row_index; row < end; ++row) {
      if (values[row]) present.push_back(*values[row]);
    }
    EXPECT_EQ(bounds->null_counts()[i], end - pages[i].first_row_index - present.size());
    ASSERT_EQ(bounds->null_pages()[i], present.empty());
    if (present.empty()) continue;
    EXPECT_EQ(bounds->min_values()[i], std::ranges::min(present));
    EXPECT_EQ(bounds->max_values()[i], std::ranges::max(present));
  }
}

class PageIndex : public testing::TestWithParam<uint64_t> {};

TEST_P(PageIndex, HoldsEachPagesTrueBounds) {
  std::mt19937 random(1);
  std::vector<NamedColumn> all = {{"rising"}, {"falling"}, {"few"}, {"sparse"}};
  Lake lake;
  for (int file = 0; file < 30; ++file) {
    std::vector<NamedColumn> columns = all;
    for (NamedColumn& column : columns) column.values.clear();
    for (int64_t row = file * 3000; row < (file + 1) * 3000; ++row) {
      columns[0].values.emplace_back(row - 40'000);
      columns[1].values.emplace_back(-row);
      columns[2].values.emplace_back((row / 25'000) - (random() % 4));
      columns[3].values.push_back(row < 45'000 || row % 3 == 0 ? std::nullopt
                                                               : std::optional<int64_t>(random()));
    }
    lake.memory().Put("t/part-" + std::to_string(100 + file), Blob(WriteParquet(columns)), {});
    for (size_t i = 0; i < all.size(); ++i) all[i].values.append_range(columns[i].values);
  }
  CompactOptions options = Lake::Options();
  options.files.row_group_size = GetParam();
  ASSERT_EQ(lake.Compact(options).exit_code(), ExitCode::kDone);

  const auto file = parquet::ParquetFileReader::Open(
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(lake.Contents().begin()->second)));
  size_t first = 0;
  for (int group = 0; group < file->metadata()->num_row_groups(); ++group) {
    const auto reader = file->GetPageIndexReader()->RowGroup(group);
    const size_t rows = file->metadata()->RowGroup(group)->num_rows();
    for (int column = 0; column < 4; ++column)
      ExpectIndexDescribes(*reader, column, std::span(all[column].values).subspan(first, rows));
    EXPECT_EQ(reader->GetColumnIndex(0)->boundary_order(), parquet::BoundaryOrder::Ascending);
    const bool several_pages = reader->GetColumnIndex(1)->null_pages().size() > 1;
    EXPECT_EQ(reader->GetColumnIndex(1)->boundary_order() == parquet::BoundaryOrder::Descending,
              several_pages);
    EXPECT_TRUE(several_pages || rows < 40'000);
    first += rows;
  }
  EXPECT_EQ(first, 90'000);
}

// One row group, several, and each input's copied whole.
INSTANTIATE_TEST_SUITE_P(RowGroupSizes, PageIndex, testing::Values(128 * kMiB, 400 * kKiB, kKiB));

}  // namespace
}  // namespace lakepack::test
