#include "lakepack/store/listing/key_ranges.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ranges>

#include "lakepack/base/text.h"

namespace lakepack {
namespace {

constexpr std::string_view kDecimal = "0123456789";
constexpr std::string_view kHexadecimal = "0123456789abcdef";
constexpr std::string_view kLowercase = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kAlphanumeric = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

constexpr size_t kShortestHexadecimalId = 8;
constexpr size_t kDigitsPastDifference = 3;
constexpr size_t kMostDigits = 40;

// The run of letters and digits around a position.
std::string_view WordAt(std::string_view key, size_t position) {
  if (position >= key.size() || !kAlphanumeric.contains(key[position])) return {};
  const size_t start = key.find_last_not_of(kAlphanumeric, position) + 1;
  return key.substr(start, key.find_first_not_of(kAlphanumeric, position) - start);
}

bool IsHexadecimalId(std::string_view word) {
  return word.size() >= kShortestHexadecimalId && !IsDigits(word) &&
         word.find_first_not_of(kHexadecimal) == std::string_view::npos;
}

// Empty for a character that does not count. Letters do only in the word that changes within the page, since
// elsewhere they are mostly labels, as in hour=.
std::string_view AlphabetAt(std::string_view first, std::string_view last, size_t position,
                            size_t difference) {
  const std::string_view word = WordAt(last, position);
  if (word.empty()) return {};
  if (kHexadecimal.contains(last[position]) &&
      (IsHexadecimalId(word) || IsHexadecimalId(WordAt(first, position))))
    return kHexadecimal;
  const bool letters_change = word.data() == WordAt(last, difference).data() && !IsDigit(last[difference]);
  if (letters_change)
    return word.find_first_not_of(kLowercase) == std::string_view::npos ? kLowercase : kAlphanumeric;
  return IsDigit(last[position]) ? kDecimal : std::string_view();
}

// How many characters of `alphabet` sort before `character`.
double Rank(std::string_view alphabet, char character) {
  return static_cast<double>(std::ranges::count_if(
      alphabet, [&](char other) { return static_cast<uint8_t>(other) < static_cast<uint8_t>(character); }));
}

}  // namespace

KeyScale::KeyScale(std::string_view first, std::string last, size_t fixed) : last_(std::move(last)) {
  const size_t difference = std::ranges::mismatch(first, last_).in2 - last_.begin();
  double weight = 1;
  for (size_t end = std::min(last_.size(), difference + kDigitsPastDifference);
       end > fixed && digits_.size() < kMostDigits; --end) {
    const std::string_view alphabet = AlphabetAt(first, last_, end - 1, difference);
    if (alphabet.empty()) continue;
    digits_.push_back({end - 1, alphabet, weight});
    weight *= static_cast<double>(alphabet.size());
  }
  page_width_ = std::max(-Offset(first), 1.0);
}

double KeyScale::PagesUntil(std::string_view key) const { return Offset(key) / page_width_; }

std::string KeyScale::KeyAfter(double pages) const {
  if (digits_.empty()) return last_;
  std::string key = last_.substr(0, digits_.front().position + 1);
  double carry = std::ceil(pages * page_width_);
  for (const Digit& digit : digits_) {
    const auto radix = static_cast<double>(digit.alphabet.size());
    carry += Rank(digit.alphabet, key[digit.position]);
    key[digit.position] = digit.alphabet[static_cast<size_t>(std::fmod(carry, radix))];
    carry = std::floor(carry / radix);
  }
  return carry > 0 ? last_.substr(0, digits_.back().position) + '~' : key;
}

// Where a key leaves the pattern, it counts as before or after all the keys that keep to it.
double KeyScale::Offset(std::string_view key) const {
  double offset = 0;
  size_t checked = 0;
  for (const Digit& digit : digits_ | std::views::reverse) {
    const size_t length = digit.position - checked;
    const int order = key.substr(checked, length).compare(std::string_view(last_).substr(checked, length));
    const bool fits = order == 0 && digit.position < key.size();
    double rank = order > 0 ? static_cast<double>(digit.alphabet.size()) : 0;
    if (fits) rank = Rank(digit.alphabet, key[digit.position]);
    offset += (rank - Rank(digit.alphabet, last_[digit.position])) * digit.weight;
    if (!fits || !digit.alphabet.contains(key[digit.position])) break;
    checked = digit.position + 1;
  }
  return offset;
}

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
