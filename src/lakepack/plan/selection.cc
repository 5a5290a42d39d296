#include "lakepack/plan/selection.h"

#include <fmt/format.h>

#include <numeric>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/table/hive/file_name.h"
#include "lakepack/table/hive/output_name.h"

namespace lakepack {
namespace {

// An output's name is an input's and a mark. It must fit in a local name and in an S3 key.
constexpr size_t kLongestName = 255 - 40;
constexpr size_t kLongestKey = 1024 - 128;

// A delete names its keys in XML, which could turn an odd one into some other object's.
bool IsSafeFolder(const std::string& folder) { return IsPlainText(folder) && !('/' + folder).contains("//"); }

bool IsSafeName(const std::string& name, size_t folder_size) {
  return IsPlainText(name) && !name.ends_with(' ') && !name.contains("//") && !name.starts_with('/') &&
         name.size() <= kLongestName && folder_size + name.size() <= kLongestKey;
}

std::optional<SkipReason> ReasonOf(const DataFile& file, const SizePolicy& policy, Time now, bool converted,
                                   const Treatment& treatment) {
  if (file.kind == ObjectKind::kSpecial) return SkipReason::kSpecial;
  if (file.kind == ObjectKind::kArchived) return SkipReason::kArchived;
  if (file.has_deletes) return SkipReason::kHasDeletes;
  if (file.size == 0 && !converted) return SkipReason::kEmpty;
  const bool is_large = file.size >= policy.small_limit() && !converted && !treatment.arranges;
  if (is_large && !IsNested(file)) return SkipReason::kRightSized;
  // With no minimum, a store whose clock runs ahead makes no file young. lakepack's own are always whole.
  if (policy.min_age > Duration::zero() && file.modified > now - policy.min_age &&
      !(treatment.arranges && IsOutputName(file.name)))
    return SkipReason::kTooYoung;
  if (is_large) return SkipReason::kRightSized;
  return std::nullopt;
}

// A fold rewrites every file, so its outputs are all of one swap.
bool IsArranged(const std::vector<DataFile>& files, const Treatment& treatment) {
  std::set<std::string_view> swaps;
  for (const DataFile& file : files) {
    if (file.size == 0 || file.has_deletes) continue;
    const std::string_view id = IdOf(file.name);
    if (IsNested(file) || !swaps.insert(id.substr(0, id.find('-'))).first->ends_with(treatment.mark))
      return false;
  }
  return !treatment.folds || swaps.size() <= 1;
}

std::string ObstacleToFold(const std::vector<DataFile>& files,
                           const std::vector<std::optional<SkipReason>>& reasons, bool flattens) {
  for (size_t i = 0; i < files.size(); ++i) {
    if (reasons[i] && files[i].size > 0) return WhyLeft(files[i].name, *reasons[i]);
    if (IsNested(files[i]) && !flattens)
      return files[i].name + " lies in a nested folder, which takes --flatten";
  }
  return {};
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

bool IsLifted(const DataFile& file, SkipReason reason) {
  return IsNested(file) && FormatOfName(BaseName(file.name)) &&
         std::ranges::contains(
             std::array{SkipReason::kRightSized, SkipReason::kArranged, SkipReason::kAlone, SkipReason::kOrc,
                        SkipReason::kAvro, SkipReason::kJsonDocument, SkipReason::kUtf16,
                        SkipReason::kNotParquet, SkipReason::kEncrypted},
             reason);
}

Error FoldRefusal(const std::string& uri, const std::string& obstacle) {
  return {ErrorKind::kFailed,
          fmt::format(
              "cannot fold {}: {}. A fold needs every file in one schema, or an older row could outlive its "
              "tombstone, so nothing was changed there",
              uri, obstacle)};
}

Selection SelectFiles(const Partition& partition, const SizePolicy& policy, Time now, uint64_t most_bytes,
                      const Treatment& treatment) {
  const Converting converting = treatment.converting;
  const bool arranges = treatment.arranges;
  if (!treatment.mark.empty() && IsArranged(partition.files, treatment)) {
    Selection none;
    for (const DataFile& file : partition.files)
      none.reasons.emplace_back(file.size == 0 ? SkipReason::kEmpty : SkipReason::kArranged);
    return none;
  }
  const std::vector<DataFile>& files = partition.files;
  const std::string& folder = partition.location ? partition.location->prefix : partition.folder;
  const bool safe_folder = IsSafeFolder(folder);
  std::vector<std::optional<SkipReason>> reasons(files.size());
  std::vector<size_t> text;
  std::vector<size_t> others;
  for (size_t i = 0; i < files.size(); ++i) {
    const bool converted = converting != Converting::kNo && MayBeText(files[i]);
    (converted ? text : others).push_back(i);
    if (!safe_folder || !IsSafeName(files[i].name, folder.size())) {
      reasons[i] = SkipReason::kUnsafeName;
    } else if (!converted || converting == Converting::kInPlace) {
      reasons[i] =
          partition.busy.empty() ? ReasonOf(files[i], policy, now, converted, treatment) : SkipReason::kBusy;
    }
  }
  const auto require = [&](const std::vector<size_t>& among, uint64_t least, SkipReason otherwise) {
    if (std::cmp_greater_equal(std::ranges::count_if(among, [&](size_t i) { return !reasons[i]; }), least))
      return;
    for (const size_t i : among) reasons[i] = reasons[i].value_or(otherwise);
  };
  const size_t whole = converting == Converting::kInPlace ? text.size() : 0;
  const bool lifts = treatment.flattens && std::ranges::any_of(files, IsNested);
  if (!arranges && !lifts) require(others, policy.min_files, SkipReason::kTooFew);
  const std::string obstacle = treatment.folds ? ObstacleToFold(files, reasons, treatment.flattens) : "";
  require(text, whole, SkipReason::kHeldBack);
  const auto hold_all = [&](SkipReason reason) {
    for (std::optional<SkipReason>& each : reasons) each = each.value_or(reason);
  };
  if (!obstacle.empty()) hold_all(SkipReason::kHeldBack);
  if (most_bytes != UINT64_MAX) Cap(files, most_bytes, reasons);
  if (arranges && std::ranges::contains(reasons, SkipReason::kNotReached)) hold_all(SkipReason::kNotReached);
  if (!arranges && !lifts) require(others, 2, SkipReason::kNotReached);
  require(text, whole, SkipReason::kNotReached);
  return {std::move(reasons), obstacle};
}

}  // namespace lakepack
