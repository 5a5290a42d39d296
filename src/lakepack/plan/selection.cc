#include "lakepack/plan/selection.h"

#include <numeric>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack {
namespace {

// An output's name is an input's and a mark. It must fit in a local name and in an S3 key.
constexpr size_t kLongestName = 255 - 32;
constexpr size_t kLongestKey = 1024 - 128;

// A delete names its keys in XML, which could turn an odd one into some other object's.
bool IsSafeFolder(const std::string& folder) { return IsPlainText(folder) && !('/' + folder).contains("//"); }

bool IsSafeName(const std::string& name, size_t folder_size) {
  return IsPlainText(name) && !name.ends_with(' ') && name.size() <= kLongestName &&
         folder_size + name.size() <= kLongestKey;
}

std::optional<SkipReason> ReasonOf(const DataFile& file, const SizePolicy& policy, Time now) {
  if (file.kind == ObjectKind::kSpecial) return SkipReason::kSpecial;
  if (file.kind == ObjectKind::kArchived) return SkipReason::kArchived;
  if (file.size == 0) return SkipReason::kEmpty;
  if (file.size >= policy.small_limit()) return SkipReason::kRightSized;
  // With no minimum, a store whose clock runs ahead makes no file young.
  if (policy.min_age > Duration::zero() && file.modified > now - policy.min_age) return SkipReason::kTooYoung;
  return std::nullopt;
}

// The smallest are taken first. In key order, the last run's output would use up each run's cap.
void Cap(const std::vector<DataFile>& files, uint64_t most_bytes,
         std::vector<std::optional<SkipReason>>& reasons) {
  std::vector<size_t> order(files.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return files[i].size; });
  uint64_t bytes = 0;
  for (const size_t i : order) {
    if (reasons[i]) continue;
    bytes += files[i].size;
    if (bytes > most_bytes) reasons[i] = SkipReason::kNotReached;
  }
}

}  // namespace

void SizePolicy::Check() const {
  Require(target_size >= kKiB && target_size <= 1024 * kGiB, "--target-size must be between 1KiB and 1TiB");
  Require(small_limit() <= target_size, "--small-size must not exceed --target-size");
  Require(min_files >= 2, "--min-files must be at least 2");
}

std::vector<std::optional<SkipReason>> SelectFiles(const Partition& partition, const SizePolicy& policy,
                                                   Time now, uint64_t most_bytes) {
  const bool safe_folder = IsSafeFolder(partition.folder);
  std::vector<std::optional<SkipReason>> reasons;
  reasons.reserve(partition.files.size());
  for (const DataFile& file : partition.files) {
    if (!safe_folder || !IsSafeName(file.name, partition.folder.size())) {
      reasons.emplace_back(SkipReason::kUnsafeName);
    } else {
      reasons.push_back(partition.busy.empty() ? ReasonOf(file, policy, now) : SkipReason::kBusy);
    }
  }
  const std::optional<SkipReason> merge;
  const auto require = [&](uint64_t least, SkipReason otherwise) {
    if (std::cmp_less(std::ranges::count(reasons, merge), least))
      std::ranges::replace(reasons, merge, std::optional(otherwise));
  };
  require(policy.min_files, SkipReason::kTooFew);
  if (most_bytes != UINT64_MAX) Cap(partition.files, most_bytes, reasons);
  require(2, SkipReason::kNotReached);
  return reasons;
}

}  // namespace lakepack
