#include "lakepack/audit/measures/measures.h"

#include <cmath>
#include <ranges>

#include "lakepack/base/clock.h"
#include "lakepack/base/units.h"

namespace lakepack {
namespace {

constexpr double kDaysInYear = 365;
constexpr uint32_t kGrowthWindow = 30 * 86'400;

// Files written within a shorter time are one load, or a copy of the table, and say nothing of a rate.
constexpr uint32_t kShortestGrowth = 1800;

// The files of one job are written within about this long.
constexpr uint32_t kLongestBatch = 600;

auto AllFiles(std::span<const PartitionStatistics> partitions) {
  return partitions | std::views::transform(&PartitionStatistics::files) | std::views::join;
}

}  // namespace

uint64_t Measures::files_in_a_year() const {
  return files + (growing ? std::llround(files_per_day.value_or(0) * kDaysInYear) : 0);
}

Measures& Measures::operator+=(const Measures& other) {
  files += other.files;
  bytes += other.bytes;
  small_files += other.small_files;
  files_after += other.files_after;
  list_requests += other.list_requests;
  std::ranges::transform(histogram, other.histogram, histogram.begin(), std::plus());
  return *this;
}

PartitionPlan PlanMerge(const PartitionStatistics& partition, const SizePolicy& sizes) {
  PartitionPlan plan;
  size_t next = 0;
  for (size_t folder = 0; folder <= partition.folder_ends.size(); ++folder) {
    const size_t end =
        folder < partition.folder_ends.size() ? partition.folder_ends[folder] : partition.files.size();
    // By format and bucket, which are never merged.
    std::map<std::pair<FileType, int>, FileTotals> groups;
    for (; next < end; ++next) {
      const FileFacts& file = partition.files[next];
      if (file.size > 0 && file.size < sizes.small_limit() && file.kind != ObjectKind::kArchived)
        groups[{FileType{file.format}, file.in_bucket != 0 ? static_cast<int>(file.shard) : -1}].Add(
            file.size);
    }
    for (const auto& [group, small] : groups) {
      if (small.files < 2) continue;
      plan.merged += small;
      plan.outputs += OutputsOf(small, sizes);
    }
  }
  return plan;
}

Measures MeasureSizes(const PartitionStatistics& partition, const PartitionPlan& merge,
                      const SizePolicy& sizes) {
  const std::vector<FileFacts>& files = partition.files;
  Measures measures{.files = files.size(),
                    .files_after = files.size() - merge.merged.files + merge.outputs,
                    .list_requests = CeilDiv(files.size(), kKeysPerRequest),
                    .median_size = MedianSize({&partition, 1})};
  for (const FileFacts& file : files) {
    measures.bytes += file.size;
    measures.small_files += file.size < sizes.small_limit() ? 1 : 0;
    ++measures.histogram[BucketOf(file.size)];
  }
  return measures;
}

uint64_t MedianSize(std::span<const PartitionStatistics> partitions) {
  std::vector<uint64_t> sizes;
  sizes.reserve(std::ranges::distance(AllFiles(partitions)));
  for (const FileFacts& file : AllFiles(partitions)) sizes.push_back(file.size);
  return Median(std::move(sizes));
}

// The rate is counted from the end of the window's first batch, since three daily jobs span only two days.
void MeasureGrowth(std::span<const PartitionStatistics> partitions, Time now, Measures& measures) {
  uint32_t newest = 0;
  for (const FileFacts& file : AllFiles(partitions)) newest = std::max(newest, file.written);
  const uint32_t since = newest - std::min(newest, kGrowthWindow);
  uint32_t oldest = newest;
  for (const FileFacts& file : AllFiles(partitions)) {
    if (file.written >= since) oldest = std::min(oldest, file.written);
  }
  if (newest - oldest < kShortestGrowth) return;
  uint32_t start = oldest;
  uint64_t later = 0;
  for (const FileFacts& file : AllFiles(partitions)) {
    if (file.written > oldest + uint64_t{kLongestBatch}) {
      ++later;
    } else {
      start = std::max(start, file.written);
    }
  }
  // Files that come without a break for some hours are a slow copy, unless their names are a stream's.
  const auto streamed = [](const FileFacts& file) { return IsStream(file.style); };
  if (newest - oldest < kSecondsInDay && 2 * later > newest - start &&
      std::ranges::none_of(AllFiles(partitions), streamed))
    return;
  measures.files_per_day = static_cast<double>(later) * kSecondsInDay / (newest - start);
  // A weekly job has not stopped just because it has been quiet for six days.
  measures.growing = now - FromEpochSeconds(newest) < std::chrono::days(8);
}

}  // namespace lakepack
