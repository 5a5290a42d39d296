#include "lakepack/store/listing/key_scale.h"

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

}  // namespace lakepack
