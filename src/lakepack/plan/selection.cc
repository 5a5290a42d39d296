#include "lakepack/plan/selection.h"

#include <numeric>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/table/hive/file_name.h"

namespace lakepack {
namespace {

// An output's name is an input's and a mark. It must fit in a local name and in an S3 key.
constexpr size_t kLongestName = 255 - 40;
constexpr size_t kLongestKey = 1024 - 128;

// A delete names its keys in XML, which could turn an odd one into some other object's.
bool IsSafeFolder(const std::string& folder) { return IsPlainText(folder) && !('/' + folder).contains("//"); }

bool IsSafeName(const std::string& name, size_t folder_size) {
  return IsPlainText(name) && !name.ends_with(' ') && name.size() <= kLongestName &&
         folder_size + name.size() <= kLongestKey;
}

std::optional<SkipReason> ReasonOf(const DataFile& file, const SizePolicy& policy, Time now,
                                   bool of_any_size) {
  if (file.kind == ObjectKind::kSpecial) return SkipReason::kSpecial;
  if (file.kind == ObjectKind::kArchived) return SkipReason::kArchived;
  if (file.size == 0 && !of_any_size) return SkipReason::kEmpty;
  if (file.size >= policy.small_limit() && !of_any_size) return SkipReason::kRightSized;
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
                                                   Time now, uint64_t most_bytes, Converting converting) {
  const std::vector<DataFile>& files = partition.files;
  const bool safe_folder = IsSafeFolder(partition.folder);
  std::vector<std::optional<SkipReason>> reasons(files.size());
  std::vector<size_t> text;
  std::vector<size_t> others;
  for (size_t i = 0; i < files.size(); ++i) {
    const bool converted = converting != Converting::kNo && MayBeText(files[i]);
    (converted ? text : others).push_back(i);
    if (!safe_folder || !IsSafeName(files[i].name, partition.folder.size())) {
      reasons[i] = SkipReason::kUnsafeName;
    } else if (!converted || converting == Converting::kInPlace) {
      reasons[i] = partition.busy.empty() ? ReasonOf(files[i], policy, now, converted) : SkipReason::kBusy;
    }
  }
  const auto require = [&](const std::vector<size_t>& among, uint64_t least, SkipReason otherwise) {
    if (std::cmp_greater_equal(std::ranges::count_if(among, [&](size_t i) { return !reasons[i]; }), least))
      return;
    for (const size_t i : among) reasons[i] = reasons[i].value_or(otherwise);
  };
  const size_t whole = converting == Converting::kInPlace ? text.size() : 0;
  require(others, policy.min_files, SkipReason::kTooFew);
  require(text, whole, SkipReason::kHeldBack);
  if (most_bytes != UINT64_MAX) Cap(files, most_bytes, reasons);
  require(others, 2, SkipReason::kNotReached);
  require(text, whole, SkipReason::kNotReached);
  return reasons;
}

}  // namespace lakepack
