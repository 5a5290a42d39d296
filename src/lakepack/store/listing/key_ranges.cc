#include "lakepack/store/listing/key_ranges.h"

#include <algorithm>

namespace lakepack {
namespace {

// A listing this short is over before a split could pay, and so takes exactly one request a page.
constexpr size_t kPagesBeforeSplitting = 5;

constexpr double kFewestPagesWorthSplitting = 6;

// Keys are far sparser than their digits allow: a day has 24 hours and not 100, and a job 200 parts and not
// 100,000. So a range may be split far ahead: at a multiple of the pages that have been seen, or of the
// distance that the listing has come. The figures did best in simulations of sixteen layouts.
constexpr double kJumpInPagesSeen = 64;
constexpr double kJumpInDistanceCome = 8;

}  // namespace

KeyRanges::KeyRanges(ListRequest whole, size_t width)
    : whole_(std::move(whole)),
      width_(width),
      ranges_{{.start_after = whole_.start_after, .token = whole_.token}},
      open_{0},
      ready_{0} {}

std::optional<KeyRanges::Step> KeyRanges::Next() {
  if (ready() == 0) return std::nullopt;
  Step step{ready_.front(), whole_};
  ready_.pop_front();
  step.request.start_after = ranges_[step.range].start_after;
  step.request.token = ranges_[step.range].token;
  return step;
}

std::vector<ObjectInfo> KeyRanges::Accept(size_t index, ListPage page) {
  Range& range = ranges_[index];
  std::vector<ObjectInfo>& objects = page.objects;
  const bool last_page = page.next_token.empty();
  if (index > 0 && !range.scale && (last_page || !objects.empty()))
    NoteSeam(range, objects.empty() ? "" : objects.front().key);

  const auto beyond = std::ranges::find_if(objects, [&](const ObjectInfo& object) {
    return range.next && object.key > ranges_[*range.next].start_after;
  });
  if (last_page || beyond != objects.end()) {
    if (range.next) NoteSeam(ranges_[*range.next], beyond == objects.end() ? "" : beyond->key);
    objects.erase(beyond, objects.end());
    std::erase(open_, index);
  } else {
    range.token = std::move(page.next_token);
    ready_.push_back(index);
    if (!objects.empty()) {
      if (++full_pages_ == 1) first_key_ = objects.front().key;
      ++range.pages_since_split;
      range.scale.emplace(objects.front().key, objects.back().key, whole_.prefix.size());
    }
  }
  while (open_.size() < width_ && full_pages_ >= kPagesBeforeSplitting + (2 * (ranges_.size() - 1)) &&
         Split()) {
  }
  return std::move(objects);
}

void KeyRanges::NoteSeam(Range& range, const std::string& key) {
  if (!range.seam) range.seam = key;
  consistent_ &= key == *range.seam && (key.empty() || key > range.start_after);
}

// The choice is the range that seems largest, weighted by how long it has gone on since it was last split.
// That weight keeps a range that only seems large from using up every split.
bool KeyRanges::Split() {
  Range* chosen = nullptr;
  double best = 0;
  double distance = 0;
  for (const size_t index : open_) {
    Range& range = ranges_[index];
    if (!range.scale) continue;
    const double left = range.scale->PagesUntil(range.next ? ranges_[*range.next].start_after : "\xFF");
    const double longest = std::max(kJumpInPagesSeen * static_cast<double>(full_pages_),
                                    kJumpInDistanceCome * -range.scale->PagesUntil(first_key_));
    const double jump = std::min(left / 2, longest);
    const double score = jump * static_cast<double>(range.pages_since_split);
    if (left < kFewestPagesWorthSplitting || score <= best) continue;
    chosen = &range;
    best = score;
    distance = jump;
  }
  if (chosen == nullptr) return false;
  chosen->pages_since_split = 0;
  std::string key = chosen->scale->KeyAfter(distance);
  if (key <= chosen->scale->last() || (chosen->next && key >= ranges_[*chosen->next].start_after))
    return true;
  ranges_.push_back({.start_after = std::move(key), .next = chosen->next});
  chosen->next = ranges_.size() - 1;
  open_.push_back(*chosen->next);
  ready_.push_back(*chosen->next);
  return true;
}

}  // namespace lakepack
